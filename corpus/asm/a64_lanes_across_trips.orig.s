// A vector's two halves are inserted in different trips of the pipelined loop.
// validate: assume x3 >= 2
// validate: noalias x0, x1
// validate: out
        .global f
        .type f, %function
f:
1:
        ldr x5, [x1], #16
        ldr x6, [x1, #-8]
        ins v0.d[0], x5
        ins v0.d[1], x6
        mul v0.4s, v0.4s, v0.4s
        str q0, [x0], #16
        sub x3, x3, #1
        cbnz x3, 1b
        ret
