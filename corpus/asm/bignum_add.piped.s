// expect: valid
// SLOTHY 0.2.2, n1 minimize_overlapping=False; agrees under unicorn for the admitted counts up to 12
        .text
        .global bignum_add
        .type bignum_add, %function
bignum_add:
        sub x0, x0, #16
        cmn xzr, xzr
        ldp x11, x9, [x2], #16
        ldp x12, x8, [x1], #16
        adcs x12, x12, x11
        sub x3, x3, #1
loop:
        adcs x7, x8, x9
        ldp x11, x8, [x1], #16
        ldp x17, x9, [x2], #16
        stp x12, x7, [x0, #16]!
        adcs x12, x11, x17
        sub x3, x3, 1
        cbnz x3, loop
        adcs x4, x8, x9
        stp x12, x4, [x0, #16]!
        cset x0, cs
        ret
