// The inner loop of two is pipelined.
// validate: noalias x0, x1
// validate: out
        .global f
        .type f, %function
f:
        mov x4, #4
2:
        ldr q7, [x1], #16
        mov x3, #8
1:
        ldr q0, [x0]
        mul v0.4s, v0.4s, v7.4s
        str q0, [x0], #16
        sub x3, x3, #1
        cbnz x3, 1b
        subs x4, x4, #1
        b.ne 2b
        ret
