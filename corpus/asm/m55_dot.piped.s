// expect: valid
// The output of SLOTHY 0.2.2 for m55, less its comments.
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
.p2align 2
loop:
        vldrw.U32 q2, [r1], #16
        vrshr.S32 q7, q2, #1
        vldrw.U32 q2, [r2], #16
        vmlaldava.S32 r4, r5, q7, q2
        le lr, loop
        vpop {d8-d15}
        mov r0, r4
        mov r1, r5
        pop {r4-r11, pc}
