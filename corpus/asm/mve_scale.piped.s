// expect: valid
// SLOTHY 0.2.2, m55; Helium: read, never run
        .syntax unified
        .thumb
        .text
        .global mve_scale
        .type mve_scale, %function
mve_scale:
        push {r4-r11, lr}
        mov lr, r3
        vldrw.U32 q2, [r1], #16
        vldrw.U32 q3, [r2], #16
        sub lr, lr, #1
.p2align 2
loop:
        vmul.U32 q0, q2, q3
        vldrw.U32 q2, [r1], #16
        vadd.U32 q1, q0, q3
        vldrw.U32 q3, [r2], #16
        vmul.U32 q1, q1, q1
        vstrw.U32 q1, [r0], #16
        le lr, loop
        vmul.U32 q2, q2, q3
        vadd.U32 q0, q2, q3
        vmul.U32 q0, q0, q0
        vstrw.U32 q0, [r0], #16
        pop {r4-r11, pc}
