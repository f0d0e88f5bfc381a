// expect: valid
// SLOTHY 0.2.2, n1 minimize_overlapping=False; agrees under unicorn for the admitted counts up to 12
        .text
        .global bytes_counter
        .type bytes_counter, %function
bytes_counter:
        dup v7.4s, w4
        ldp q17, q3, [x1], #32
        eor v2.16B, v17.16B, v7.16B
        mul v18.4S, v3.4S, v2.4S
        sub x3, x3, #32
loop:
        ldp q17, q3, [x1], #32
        usra v18.4S, v2.4S, #3
        stp q2, q18, [x0], #32
        eor v2.16B, v17.16B, v7.16B
        mul v18.4S, v3.4S, v2.4S
        subs x3, x3, #32
        b.gt loop
        usra v18.4S, v2.4S, #3
        stp q2, q18, [x0], #32
        ret
