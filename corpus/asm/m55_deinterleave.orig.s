// Sums groups of four words, which vld4 deals out in four stages.
// validate: assume r3 >= 2
// validate: noalias r0, r1
// validate: out
        .syntax unified
        .thumb
        .text
        .global deinterleave
        .type deinterleave, %function
deinterleave:
        push {r4-r11, lr}
        vpush {d8-d15}
        mov lr, r3
loop:
        vld40.u32 {q0, q1, q2, q3}, [r1]
        vld41.u32 {q0, q1, q2, q3}, [r1]
        vld42.u32 {q0, q1, q2, q3}, [r1]
        vld43.u32 {q0, q1, q2, q3}, [r1]!
        vmul.u32 q0, q0, q1
        vmul.u32 q2, q2, q3
        vadd.u32 q0, q0, q2
        vstrw.u32 q0, [r0], #16
        le lr, loop
        vpop {d8-d15}
        pop {r4-r11, pc}
