// expect: valid
// SLOTHY 0.2.2, a72 minimize_overlapping=False; agrees under unicorn for the admitted counts up to 12
        .text
        .global dot_acc
        .type dot_acc, %function
dot_acc:
        movi v6.4s, #0
        movi v7.4s, #0
        ldr q19, [x1], #16
        ldr q2, [x2], #16
        sub x3, x3, #1
loop:
        smlal v6.4S, v19.4H, v2.4H
        smlal2 v7.4S, v19.8H, v2.8H
        ldr q19, [x1], #16
        ldr q2, [x2], #16
        sub x3, x3, 1
        cbnz x3, loop
        smlal v6.4S, v19.4H, v2.4H
        smlal2 v7.4S, v19.8H, v2.8H
        add v0.4s, v6.4s, v7.4s
        addv s0, v0.4s
        fmov w0, s0
        ret
