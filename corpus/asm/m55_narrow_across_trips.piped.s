// expect: valid
// Not SLOTHY's work: written and labelled by a model. It agrees with its original under qemu.
        .global f
        .type f, %function
f:
        push {lr}
        sub lr, r3, #1
        vldrw.u32 q0, [r1], #16
        vshrnb.i32 q2, q0, #3
1:
        vshrnt.i32 q2, q0, #5
        vstrw.32 q2, [r0], #16
        vldrw.u32 q0, [r1], #16
        vshrnb.i32 q2, q0, #3
        le lr, 1b
        vshrnt.i32 q2, q0, #5
        vstrw.32 q2, [r0], #16
        pop {pc}
