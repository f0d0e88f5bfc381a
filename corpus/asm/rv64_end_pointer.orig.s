// The loop runs up to an end pointer.
// validate: assume a3 >= 2 && a3 < 100000
// validate: noalias a0, a1
// validate: out
        .global f
        .type f, %function
f:
        slli a3, a3, 2
        add a3, a3, a0
1:
        lw t0, 0(a1)
        addi a1, a1, 4
        mulw t0, t0, t0
        sw t0, 0(a0)
        addi a0, a0, 4
        bne a0, a3, 1b
        ret
