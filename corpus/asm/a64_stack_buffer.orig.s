// One loop fills a buffer in the frame, and another drains it.
// validate: noalias x0, x1
// validate: out
        .global f
        .type f, %function
f:
        dup v7.4s, w4
        sub sp, sp, #128
        mov x2, sp
        mov x3, #8
1:
        ldr q0, [x1], #16
        mul v0.4s, v0.4s, v0.4s
        str q0, [x2], #16
        sub x3, x3, #1
        cbnz x3, 1b
        mov x3, #8
1:
        ldr q0, [x2, #-16]!
        mul v0.4s, v0.4s, v7.4s
        str q0, [x0], #16
        sub x3, x3, #1
        cbnz x3, 1b
        add sp, sp, #128
        ret
