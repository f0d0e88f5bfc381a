// expect: valid
// The output of SLOTHY 0.2.2 for n1, less its comments.
        .text
        .global mul_limb
        .type mul_limb, %function
mul_limb:
        mov x7, #0
        ldr x14, [x1], #8
        mul x15, x14, x4
        sub x3, x3, #1
loop:
        umulh x17, x14, x4
        ldr x14, [x1], #8
        adds x7, x15, x7
        str x7, [x0], #8
        mul x15, x14, x4
        adc x7, x17, xzr
        sub x3, x3, 1
        cbnz x3, loop
        adds x16, x15, x7
        umulh x7, x14, x4
        str x16, [x0], #8
        adc x7, x7, xzr
        mov x0, x7
        ret
