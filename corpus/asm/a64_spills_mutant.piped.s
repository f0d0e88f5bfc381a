// expect: invalid
// a64_spills.piped.s, changed at line 10. It differs from the original under qemu.
        .text
        .global spills
        .type spills, %function
spills:
        sub sp, sp, #32
        stp x19, x20, [sp, #16]
        ror x19, x4, #17
        ldr x11, [x2], #8
        ldr x8, [x1], #8
        eor x13, x8, x10, ror     #23
        mul x8, x8, x19
        sub x3, x3, #1
loop:
        ldr x16, [x1], #8
        str x8, [sp, #8]
        mul x4, x13, x10
        ldr x10, [x2], #8
        ldr x7, [sp, #8]
        mul x8, x16, x19
        add x14, x4, x7
        str x14, [x0], #8
        eor x13, x16, x10, ror   #23
        sub x3, x3, 1
        cbnz x3, loop
        mul x16, x13, x10
        str x8, [sp, #8]
        ldr x13, [sp, #8]
        add x7, x16, x13
        str x7, [x0], #8
        ldp x19, x20, [sp, #16]
        add sp, sp, #32
        ret
