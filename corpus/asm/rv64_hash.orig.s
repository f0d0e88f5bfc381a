// Folds two streams into a hash, which it returns.
// validate: assume a3 >= 2
// validate: out a0
        .text
        .global hash
        .type hash, %function
hash:
        li a5, 0
loop:
        ld t0, 0(a1)
        ld t1, 0(a2)
        addi a1, a1, 8
        addi a2, a2, 8
        mul t0, t0, a4
        mulhu t2, t0, t1
        xor t0, t0, t2
        slli t1, a5, 5
        add a5, t1, t0
        addi a3, a3, -1
        bnez a3, loop
        mv a0, a5
        ret
