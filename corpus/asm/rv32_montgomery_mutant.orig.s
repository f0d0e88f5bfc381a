// Pointwise Montgomery products.
// validate: assume a3 >= 2
// validate: noalias a0, a1, a2
// validate: out
        .text
        .global montgomery
        .type montgomery, %function
montgomery:
        li a4, 8380417
        li a5, 58728449
loop:
        lw t0, 0(a1)
        lw t1, 0(a2)
        addi a1, a1, 4
        addi a2, a2, 4
        mul t2, t0, t1
        mulh t3, t0, t1
        mul t2, t2, a5
        mulh t2, t2, a4
        sub t3, t3, t2
        sw t3, 0(a0)
        addi a0, a0, 4
        addi a3, a3, -1
        bnez a3, loop
        ret
