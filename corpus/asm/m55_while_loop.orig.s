// A loop that wls starts.
// validate: assume r3 >= 2
// validate: noalias r0, r1
// validate: out
        .global f
        .type f, %function
f:
        push {lr}
        wls lr, r3, 2f
1:
        vldrw.u32 q0, [r1], #16
        vmul.i32 q0, q0, q0
        vstrw.32 q0, [r0], #16
        le lr, 1b
2:
        pop {pc}
