// A long number times one limb. Returns the carry.
// validate: assume x3 >= 2
// validate: noalias x0, x1
// validate: out x0
        .text
        .global mul_limb
        .type mul_limb, %function
mul_limb:
        mov x7, #0
loop:
        ldr x5, [x1], #8
        mul x6, x5, x4
        umulh x8, x5, x4
        adds x6, x6, x7
        adc x7, x8, xzr
        str x6, [x0], #8
        sub x3, x3, #1
        cbnz x3, loop
        mov x0, x7
        ret
