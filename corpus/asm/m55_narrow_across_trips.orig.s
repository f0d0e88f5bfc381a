// A vector's bottom and top lanes are written in different trips of the pipelined loop.
// validate: assume r3 >= 2
// validate: noalias r0, r1
// validate: out
        .global f
        .type f, %function
f:
        push {lr}
        mov lr, r3
1:
        vldrw.u32 q0, [r1], #16
        vshrnb.i32 q1, q0, #3
        vshrnt.i32 q1, q0, #5
        vstrw.32 q1, [r0], #16
        le lr, 1b
        pop {pc}
