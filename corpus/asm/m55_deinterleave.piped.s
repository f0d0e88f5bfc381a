// expect: valid
// The output of SLOTHY 0.2.2 for m55, less its comments.
        .syntax unified
        .thumb
        .text
        .global deinterleave
        .type deinterleave, %function
deinterleave:
        push {r4-r11, lr}
        vpush {d8-d15}
        mov lr, r3
        vld40.U32 {q2, q3, q4, q5}, [r1]
        vld41.U32 {q2, q3, q4, q5}, [r1]
        vld42.U32 {q2, q3, q4, q5}, [r1]
        vld43.U32 {q2, q3, q4, q5}, [r1]!
        vmul.U32 q1, q4, q5
        vmul.U32 q2, q2, q3
        sub lr, lr, #1
.p2align 2
loop:
        vld40.U32 {q4, q5, q6, q7}, [r1]
        vadd.U32 q1, q2, q1
        vld41.U32 {q4, q5, q6, q7}, [r1]
        vld42.U32 {q4, q5, q6, q7}, [r1]
        vld43.U32 {q4, q5, q6, q7}, [r1]!
        vmul.U32 q2, q4, q5
        vstrw.U32 q1, [r0], #16
        vmul.U32 q1, q6, q7
        le lr, loop
        vadd.U32 q4, q2, q1
        vstrw.U32 q4, [r0], #16
        vpop {d8-d15}
        pop {r4-r11, pc}
