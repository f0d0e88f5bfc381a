// expect: valid
// Not SLOTHY's work: written and labelled by a model. It agrees with its original under qemu.
        .global f
        .type f, %function
f:
        dup v7.4s, w4
        ldr q1, [x1], #16
        sub w3, w3, #1
1:
        mul v0.4s, v1.4s, v7.4s
        ldr q1, [x1], #16
        str q0, [x0], #16
        subs w3, w3, #1
        b.ne 1b
        mul v0.4s, v1.4s, v7.4s
        str q0, [x0], #16
        ret
