// Widens, multiplies, and narrows again into the bottom and top lanes.
// validate: assume r3 >= 2
// validate: noalias r0, r1, r2
// validate: out
        .syntax unified
        .thumb
        .text
        .global narrow
        .type narrow, %function
narrow:
        push {r4-r11, lr}
        vpush {d8-d15}
        mov lr, r3
loop:
        vldrw.u32 q0, [r1], #16
        vldrw.u32 q1, [r2], #16
        vmullb.s16 q2, q0, q1
        vmullt.s16 q3, q0, q1
        vshrnb.i32 q4, q2, #15
        vshrnt.i32 q4, q3, #15
        vstrw.u32 q4, [r0], #16
        le lr, loop
        vpop {d8-d15}
        pop {r4-r11, pc}
