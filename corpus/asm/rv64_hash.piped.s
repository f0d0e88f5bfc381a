// expect: valid
// The output of SLOTHY 0.2.2 for c908, less its comments.
        .text
        .global hash
        .type hash, %function
hash:
        li a5, 0
        ld x5, 0(x11)
        mul x29, x5, x14
        ld x5, 0(x12)
        addi a3, a3, -1
loop:
        slli x30, x15, 5
        addi x12, x12, 8
        addi x11, x11, 8
        mulhu x5, x29, x5
        ld x6, 0(x11)
        xor x15, x29, x5
        mul x29, x6, x14
        add x15, x30, x15
        ld x5, 0(x12)
        addi a3, a3, -1
        bnez a3, loop
        addi x11, x11, 8
        mulhu x6, x29, x5
        slli x15, x15, 5
        addi x12, x12, 8
        xor x29, x29, x6
        add x15, x15, x29
        mv a0, a5
        ret
