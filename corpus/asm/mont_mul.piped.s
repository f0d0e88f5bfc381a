// expect: valid
// SLOTHY 0.2.2, a55 allow_post=True minimize_overlapping=False; agrees under unicorn for the admitted counts up to 12
        .text
pr .req x0
pa .req x1
pb .req x2
modn .req v6
ninv .req v7
        .global mont_mul
        .type mont_mul, %function
mont_mul:
        mov w5, #12289
        dup modn.4s, w5
        dup ninv.4s, w4
        ldr q16, [x2], #16
        ldr q26, [x1], #16
        smull v18.2D, v26.2S, v16.2S
        smull2 v30.2D, v26.4S, v16.4S
        uzp1 v28.4S, v18.4S, v30.4S
        mul v3.4S, v28.4S, v7.4S
        ldr q16, [x2], #16
        smlal v18.2D, v3.2S, v6.2S
        smlal2 v30.2D, v3.4S, v6.4S
        ldr q3, [x1], #16
        uzp2 v30.4S, v18.4S, v30.4S
        sub x3, x3, #2
loop:
        smull2 v18.2D, v3.4S, v16.4S
        smull v17.2D, v3.2S, v16.2S
        ldr q16, [x2], #16
        str q30, [x0], #16
        uzp1 v31.4S, v17.4S, v18.4S
        mul v2.4S, v31.4S, v7.4S
        ldr q3, [x1], #16
        smlal v17.2D, v2.2S, v6.2S
        smlal2 v18.2D, v2.4S, v6.4S
        uzp2 v30.4S, v17.4S, v18.4S
        sub x3, x3, 1
        cbnz x3, loop
        smull v17.2D, v3.2S, v16.2S
        smull2 v18.2D, v3.4S, v16.4S
        str q30, [x0], #16
        uzp1 v30.4S, v17.4S, v18.4S
        mul v26.4S, v30.4S, v7.4S
        smlal v17.2D, v26.2S, v6.2S
        smlal2 v18.2D, v26.4S, v6.4S
        uzp2 v30.4S, v17.4S, v18.4S
        str q30, [x0], #16
        ret
