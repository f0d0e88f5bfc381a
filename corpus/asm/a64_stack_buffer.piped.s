// expect: valid
// Not SLOTHY's work: written and labelled by a model. It agrees with its original under qemu.
        .global f
        .type f, %function
f:
        dup v7.4s, w4
        sub sp, sp, #128
        mov x2, sp
        mov x3, #7
        ldr q1, [x1], #16
1:
        mul v0.4s, v1.4s, v1.4s
        ldr q1, [x1], #16
        str q0, [x2], #16
        sub x3, x3, #1
        cbnz x3, 1b
        mul v0.4s, v1.4s, v1.4s
        str q0, [x2], #16
        mov x3, #8
1:
        ldr q0, [x2, #-16]!
        mul v0.4s, v0.4s, v7.4s
        str q0, [x0], #16
        sub x3, x3, #1
        cbnz x3, 1b
        add sp, sp, #128
        ret
