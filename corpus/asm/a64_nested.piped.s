// expect: valid
// Not SLOTHY's work: written and labelled by a model. It agrees with its original under qemu.
        .global f
        .type f, %function
f:
        mov x4, #4
2:
        ldr q7, [x1], #16
        mov x3, #8
        ldr q1, [x0]
        sub x3, x3, #1
1:
        mul v0.4s, v1.4s, v7.4s
        ldr q1, [x0, #16]
        str q0, [x0], #16
        sub x3, x3, #1
        cbnz x3, 1b
        mul v0.4s, v1.4s, v7.4s
        str q0, [x0], #16
        subs x4, x4, #1
        b.ne 2b
        ret
