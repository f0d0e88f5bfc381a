// Scales a vector. The count may be one, which SLOTHY's prologue does not allow for.
// validate: assume a3 >= 1
// validate: noalias a0, a1
// validate: out
        .text
        .global one_trip
        .type one_trip, %function
one_trip:
loop:
        ld t0, 0(a1)
        addi a1, a1, 8
        mul t0, t0, a4
        mul t0, t0, t0
        sd t0, 0(a0)
        addi a0, a0, 8
        addi a3, a3, -1
        bnez a3, loop
        ret
