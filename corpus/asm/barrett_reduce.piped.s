// expect: valid
// SLOTHY 0.2.2, a72; agrees under unicorn for the admitted counts up to 12
        .text
.equ PRIME, 7681
.equ RECIP, 17474
prime .req v6
recip .req v7
quot .req v5
.macro reduce x
        sqdmulh quot.8h, \x\().8h, recip.8h
        srshr quot.8h, quot.8h, #12
        mls \x\().8h, quot.8h, prime.8h
.endm
        .global barrett_reduce
        .type barrett_reduce, %function
barrett_reduce:
        mov w5, #PRIME
        dup prime.8h, w5
        mov w5, #RECIP
        dup recip.8h, w5
        ldr q18, [x0]
        ldr q17, [x0, #16]
        sub x3, x3, #1
loop:
        sqdmulh v16.8H, v18.8H, v7.8H
        sqdmulh v2.8H, v17.8H, v7.8H
        srshr v31.8H, v16.8H, #12
        srshr v3.8H, v2.8H, #12
        mls v18.8H, v31.8H, v6.8H
        mls v17.8H, v3.8H, v6.8H
        str q18, [x0], #32
        ldr q18, [x0]
        str q17, [x0, #-16]
        ldr q17, [x0, #16]
        sub x3, x3, 1
        cbnz x3, loop
        sqdmulh v2.8H, v17.8H, v7.8H
        sqdmulh v3.8H, v18.8H, v7.8H
        srshr v16.8H, v2.8H, #12
        srshr v31.8H, v3.8H, #12
        mls v17.8H, v16.8H, v6.8H
        mls v18.8H, v31.8H, v6.8H
        str q17, [x0, #16]
        str q18, [x0], #32
        ret
