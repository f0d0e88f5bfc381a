// expect: invalid
// SLOTHY 0.2.2, confirmed under unicorn: adds was hoisted one iteration early; the loop-closing subs overwrites its carry before adc reads it.
        .text
        .global w_carry_subs_early
        .type w_carry_subs_early, %function
w_carry_subs_early:
        ldr x6, [x1], #8
        adds x14, x6, x4
        mul x13, x14, x14
        mul x14, x13, x6
        sub x3, x3, #1
loop:
        adc x13, x14, x6
        ldr x6, [x1], #8
        str x13, [x0], #8
        adds x17, x6, x4
        mul x7, x17, x17
        mul x14, x7, x6
        subs x3, x3, #1
        b.ne loop
        adc x8, x14, x6
        str x8, [x0], #8
        ret
