// expect: valid
// Not SLOTHY's work: written and labelled by a model. It agrees with its original under qemu.
        .global f
        .type f, %function
f:
        ldr x5, [x1], #16
        ins v20.d[0], x5
        sub x3, x3, #1
1:
        ldr x6, [x1, #-8]
        ins v20.d[1], x6
        mul v21.4s, v20.4s, v20.4s
        ldr x5, [x1], #16
        ins v20.d[0], x5
        str q21, [x0], #16
        sub x3, x3, #1
        cbnz x3, 1b
        ldr x6, [x1, #-8]
        ins v20.d[1], x6
        mul v21.4s, v20.4s, v20.4s
        str q21, [x0], #16
        ret
