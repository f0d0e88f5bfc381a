// expect: invalid
// The output of SLOTHY 0.2.2 for c908, less its comments.
        .text
        .global one_trip
        .type one_trip, %function
one_trip:
        ld x6, 0(x11)
        addi x11, x11, 8
        mul x6, x6, x14
        addi a3, a3, -1
loop:
        ld x17, 0(x11)
        addi x11, x11, 8
        mul x15, x6, x6
        mul x6, x17, x14
        sd x15, 0(x10)
        addi x10, x10, 8
        addi a3, a3, -1
        bnez a3, loop
        mul x16, x6, x6
        sd x16, 0(x10)
        addi x10, x10, 8
        ret
