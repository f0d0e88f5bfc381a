// expect: invalid
// m55_butterflies.piped.s, changed at line 12. It differs from the original under qemu.
        .syntax unified
        .thumb
        .text
        .global butterflies
        .type butterflies, %function
butterflies:
        push {r4-r11, lr}
        vpush {d8-d15}
        movw r11, #0xe001

        mov lr, r3
        ldrd r5, r3, [r1], #8
        vldrw.U32 q0, [r0, #16]
        vqrdmulh.S32 q6, q0, r3
        vmul.S32 q4, q0, r5
        vmla.S32 q4, q6, r11
        vldrw.U32 q3, [r0]
        vsub.U32 q6, q3, q4
        sub lr, lr, #1
.p2align 2
loop:
        ldrd r5, r3, [r1], #8
        vldrw.U32 q7, [r0, #48]
        vadd.U32 q4, q3, q4
        vstrw.U32 q6, [r0, #16]
        vqrdmulh.S32 q0, q7, r3
        vstrw.U32 q4, [r0], #32
        vmul.S32 q4, q7, r5
        vmla.S32 q4, q0, r11
        vldrw.U32 q3, [r0]
        vsub.U32 q6, q3, q4
        le lr, loop
        vstrw.U32 q6, [r0, #16]
        vadd.U32 q6, q3, q4
        vstrw.U32 q6, [r0], #32
        vpop {d8-d15}
        pop {r4-r11, pc}
