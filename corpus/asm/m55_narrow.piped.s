// expect: valid
// The output of SLOTHY 0.2.2 for m55, less its comments.
        .syntax unified
        .thumb
        .text
        .global narrow
        .type narrow, %function
narrow:
        push {r4-r11, lr}
        vpush {d8-d15}
        mov lr, r3
        vldrw.U32 q7, [r1], #16
        vldrw.U32 q6, [r2], #16
        vmullb.S16 q1, q7, q6
        vmullt.S16 q6, q7, q6
        sub lr, lr, #1
.p2align 2
loop:
        vshrnb.I32 q4, q1, #15
        vldrw.U32 q7, [r2], #16
        vshrnt.I32 q4, q6, #15
        vldrw.U32 q2, [r1], #16
        vmullb.S16 q1, q2, q7
        vstrw.U32 q4, [r0], #16
        vmullt.S16 q6, q2, q7
        le lr, loop
        vshrnb.I32 q4, q1, #15
        vshrnt.I32 q4, q6, #15
        vstrw.U32 q4, [r0], #16
        vpop {d8-d15}
        pop {r4-r11, pc}
