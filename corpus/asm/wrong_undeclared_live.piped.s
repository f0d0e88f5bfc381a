// expect: invalid
// SLOTHY 0.2.2, confirmed under unicorn: v1 is read after the loop but was renamed away.
        .text
        .global w_undeclared_live
        .type w_undeclared_live, %function
w_undeclared_live:
        ldr q6, [x2], #16
        ldr q19, [x1], #16
        sub x3, x3, #1
loop:
        mul v19.4S, v19.4S, v6.4S
        ldr q6, [x2], #16
        mul v16.4S, v19.4S, v19.4S
        ldr q19, [x1], #16
        str q16, [x0], #16
        sub x3, x3, 1
        cbnz x3, loop
        mul v2.4S, v19.4S, v6.4S
        mul v6.4S, v2.4S, v2.4S
        str q6, [x0], #16
        fmov x0, d1
        ret
