// expect: valid
// Not SLOTHY's work: written and labelled by a model. It agrees with its original under qemu.
        .global f
        .type f, %function
f:
        push {lr}
        dlstp.32 lr, r3
1:
        vldrw.u32 q1, [r2], #16
        vldrw.u32 q0, [r1], #16
        vmul.i32 q0, q0, q1
        vstrw.32 q0, [r0], #16
        letp lr, 1b
        pop {pc}
