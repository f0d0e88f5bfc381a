// expect: valid
// Not SLOTHY's work: written and labelled by a model. It agrees with its original under qemu.
        .global f
        .type f, %function
f:
        slli a3, a3, 2
        add a3, a3, a0
        lw t1, 0(a1)
        addi a3, a3, -4
1:
        mulw t0, t1, t1
        lw t1, 4(a1)
        addi a1, a1, 4
        sw t0, 0(a0)
        addi a0, a0, 4
        bne a0, a3, 1b
        mulw t0, t1, t1
        sw t0, 0(a0)
        ret
