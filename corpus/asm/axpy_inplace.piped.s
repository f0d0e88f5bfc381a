// expect: valid
// SLOTHY 0.2.2, a55 unroll=2; agrees under unicorn for the admitted counts up to 12
        .text
        .global axpy_inplace
        .type axpy_inplace, %function
axpy_inplace:
        dup v7.4s, w4
        ldr q16, [x1], #16
        ldr q6, [x1], #16
        lsr x3, x3, #1
        sub x3, x3, #1
loop:
        ldr q19, [x0, #0]
        ldr q2, [x0, #16]
        mla v19.4S, v16.4S, v7.4S
        ldr q16, [x1], #16
        mla v2.4S, v6.4S, v7.4S
        str q19, [x0], #16
        ldr q6, [x1], #16
        str q2, [x0], #16
        subs x3, x3, #1
        b.ne loop
        ldr q19, [x0, #0]
        ldr q2, [x0, #16]
        mla v19.4S, v16.4S, v7.4S
        mla v2.4S, v6.4S, v7.4S
        str q19, [x0], #16
        str q2, [x0], #16
        ret
