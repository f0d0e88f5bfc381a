// expect: invalid
// rv32_montgomery.piped.s, changed at line 14. It differs from the original under qemu.
        .text
        .global montgomery
        .type montgomery, %function
montgomery:
        li a4, 8380417
        li a5, 58728449
        lw x17, 0(x11)
        addi x11, x11, 4
        lw x30, 0(x12)
        mul x16, x17, x30
        mulh x31, x17, x30

        addi a3, a3, -1
loop:
        lw x17, 0(x11)
        addi x11, x11, 4
        addi x12, x12, 4
        lw x6, 0(x12)
        mulh x7, x30, x14
        mul x16, x17, x6
        sub x30, x31, x7
        mulh x31, x17, x6
        sw x30, 0(x10)
        mul x30, x16, x15
        addi x10, x10, 4
        addi a3, a3, -1
        bnez a3, loop
        mulh x30, x30, x14
        addi x12, x12, 4
        sub x30, x31, x30
        sw x30, 0(x10)
        addi x10, x10, 4
        ret
