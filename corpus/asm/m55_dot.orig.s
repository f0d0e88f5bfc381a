// A 64-bit dot product of rounded halves.
// validate: assume r3 >= 2
// validate: out r0, r1
        .syntax unified
        .thumb
        .text
        .global dot
        .type dot, %function
dot:
        push {r4-r11, lr}
        vpush {d8-d15}
        mov r4, #0
        mov r5, #0
        mov lr, r3
loop:
        vldrw.u32 q0, [r1], #16
        vldrw.u32 q1, [r2], #16
        vrshr.s32 q0, q0, #1
        vmlaldava.s32 r4, r5, q0, q1
        le lr, loop
        vpop {d8-d15}
        mov r0, r4
        mov r1, r5
        pop {r4-r11, pc}
