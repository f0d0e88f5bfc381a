// Multiplies coefficients by a table of constants, in Plantard arithmetic.
// validate: noalias a0
// validate: out
        .text
        .global plantard
        .type plantard, %function
plantard:
        addi sp, sp, -16
        sd s0, 8(sp)
        la a1, factors
        li s0, 3329
        li a3, 16
loop:
        lh t0, 0(a0)
        lw t1, 0(a1)
        addi a1, a1, 4
        mulw t0, t0, t1
        srai t0, t0, 16
        addi t0, t0, 8
        mul t0, t0, s0
        srai t0, t0, 16
        sh t0, 0(a0)
        addi a0, a0, 2
        addi a3, a3, -1
        bnez a3, loop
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
