// Mixes two streams, with callee-saved registers and a value spilled in each iteration.
// validate: assume x3 >= 2
// validate: noalias x0, x1, x2
// validate: out
        .text
        .global spills
        .type spills, %function
spills:
        sub sp, sp, #32
        stp x19, x20, [sp, #16]
        ror x19, x4, #17
loop:
        ldr x5, [x1], #8
        ldr x6, [x2], #8
        mul x20, x5, x19
        str x20, [sp, #8] // @slothy:writes=spill
        eor x5, x5, x6, ror #23
        mul x5, x5, x6
        ldr x6, [sp, #8] // @slothy:reads=spill
        add x5, x5, x6
        str x5, [x0], #8
        sub x3, x3, #1
        cbnz x3, loop
        ldp x19, x20, [sp, #16]
        add sp, sp, #32
        ret
