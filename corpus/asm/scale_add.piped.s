// expect: valid
// SLOTHY 0.2.2, a55; agrees under unicorn for the admitted counts up to 12
        .text
        .global scale_add
        .type scale_add, %function
scale_add:
        dup v7.4s, w4
        ldr q3, [x1], #16
        ldr q2, [x2], #16
        mul v3.4S, v3.4S, v7.4S
        sub x3, x3, #1
loop:
        ldr q18, [x1], #16
        add v17.4S, v3.4S, v2.4S
        ldr q2, [x2], #16
        mul v3.4S, v18.4S, v7.4S
        str q17, [x0], #16
        sub x3, x3, 1
        cbnz x3, loop
        add v5.4S, v3.4S, v2.4S
        str q5, [x0], #16
        ret
