// expect: valid
// The output of SLOTHY 0.2.2 for c908, less its comments.
        .text
        .global plantard
        .type plantard, %function
plantard:
        addi sp, sp, -16
        sd s0, 8(sp)
        la a1, factors
        li s0, 3329
        li a3, 16
        lw x28, 0(x11)
        lh x17, 0(x10)
        addi a3, a3, -1
loop:
        addi x11, x11, 4
        mulw x28, x17, x28
        srai x28, x28, 16
        addi x17, x28, 8
        lw x28, 0(x11)
        mul x5, x17, x8
        srai x5, x5, 16
        sh x5, 0(x10)
        addi x10, x10, 2
        lh x17, 0(x10)
        addi a3, a3, -1
        bnez a3, loop
        addi x11, x11, 4
        mulw x5, x17, x28
        srai x17, x5, 16
        addi x28, x17, 8
        mul x5, x28, x8
        srai x17, x5, 16
        sh x17, 0(x10)
        addi x10, x10, 2
        ld s0, 8(sp)
        addi sp, sp, 16
        ret
        .section .rodata
        .p2align 2
factors:
        .word 0x16395e0c, 0x19743224, 0xfa27d58d, 0x87094e0e
        .word 0x5c0c9c91, 0xb12d72a8, 0xaf19ea50, 0x9e078944
        .word 0x31fc27ae, 0x9807ff63, 0xc13fe764, 0x3099ccc9
        .word 0xdc518393, 0x0289a6a4, 0x658209b0, 0x934370f7
