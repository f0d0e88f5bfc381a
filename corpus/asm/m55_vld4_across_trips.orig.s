// The stages of a vld4 fall in different trips of the pipelined loop.
// validate: assume r3 >= 2
// validate: noalias r0, r1
// validate: out
        .global f
        .type f, %function
f:
        push {lr}
        vpush {d8-d15}
        dls lr, r3
1:
        vld40.32 {q0, q1, q2, q3}, [r1]
        vld41.32 {q0, q1, q2, q3}, [r1]
        vld42.32 {q0, q1, q2, q3}, [r1]
        vld43.32 {q0, q1, q2, q3}, [r1]!
        vmul.i16 q0, q0, q1
        vmul.i16 q2, q2, q3
        vadd.i16 q0, q0, q2
        vstrw.32 q0, [r0], #16
        le lr, 1b
        vpop {d8-d15}
        pop {pc}
