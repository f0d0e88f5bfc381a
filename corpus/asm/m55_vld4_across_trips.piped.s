// expect: valid
// Not SLOTHY's work: written and labelled by a model. It agrees with its original under qemu.
        .global f
        .type f, %function
f:
        push {lr}
        vpush {d8-d15}
        mov lr, r3
        vld40.32 {q4, q5, q6, q7}, [r1]
        vld41.32 {q4, q5, q6, q7}, [r1]
        sub lr, lr, #1
1:
        vld42.32 {q4, q5, q6, q7}, [r1]
        vld43.32 {q4, q5, q6, q7}, [r1]!
        vmul.i16 q4, q4, q5
        vmul.i16 q6, q6, q7
        vadd.i16 q4, q4, q6
        vstrw.32 q4, [r0], #16
        vld40.32 {q4, q5, q6, q7}, [r1]
        vld41.32 {q4, q5, q6, q7}, [r1]
        le lr, 1b
        vld42.32 {q4, q5, q6, q7}, [r1]
        vld43.32 {q4, q5, q6, q7}, [r1]!
        vmul.i16 q4, q4, q5
        vmul.i16 q6, q6, q7
        vadd.i16 q4, q4, q6
        vstrw.32 q4, [r0], #16
        vpop {d8-d15}
        pop {pc}
