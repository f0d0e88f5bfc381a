// expect: valid
// Not SLOTHY's work: written and labelled by a model. It agrees with its original under qemu.
        .global f
        .type f, %function
f:
        push {lr}
        wls lr, r3, 2f
        vldrw.u32 q1, [r1], #16
        sub lr, lr, #1
1:
        vmul.i32 q0, q1, q1
        vldrw.u32 q1, [r1], #16
        vstrw.32 q0, [r0], #16
        le lr, 1b
        vmul.i32 q0, q1, q1
        vstrw.32 q0, [r0], #16
2:
        pop {pc}
