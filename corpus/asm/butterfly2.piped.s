// expect: valid
// SLOTHY 0.2.2, a72 unroll=2; agrees under unicorn for the admitted counts up to 12
        .text
.macro bfly lo, hi, i, j
        sqrdmulh v5.4s, \hi\().4s, v6.s[\j]
        mul v4.4s, \hi\().4s, v6.s[\i]
        mls v4.4s, v5.4s, v7.4s
        sub \hi\().4s, \lo\().4s, v4.4s
        add \lo\().4s, \lo\().4s, v4.4s
.endm
        .global butterfly2
        .type butterfly2, %function
butterfly2:
        dup v7.4s, w4
        ldr q29, [x1], #16
        ldr q18, [x0, #16]
        ldr q6, [x1], #16
        ldr q16, [x0, #48]
        mul v2.4S, v18.4S, v29.S[0]
        sqrdmulh v29.4S, v18.4S, v29.S[1]
        sqrdmulh v18.4S, v16.4S, v6.S[1]
        mul v19.4S, v16.4S, v6.S[0]
        lsr x3, x3, #1
        sub x3, x3, #1
loop:
        ldr q30, [x0, #80]
        mls v19.4S, v18.4S, v7.4S
        ldr q16, [x1], #16
        ldr q4, [x0, #112]
        ldr q0, [x0, #32]
        ldr q3, [x0, #0]
        ldr q6, [x1], #16
        mls v2.4S, v29.4S, v7.4S
        sqrdmulh v29.4S, v30.4S, v16.S[1]
        sub v20.4S, v0.4S, v19.4S
        sqrdmulh v18.4S, v4.4S, v6.S[1]
        add v22.4S, v0.4S, v19.4S
        add v0.4S, v3.4S, v2.4S
        mul v19.4S, v4.4S, v6.S[0]
        str q20, [x0, #48]
        sub v20.4S, v3.4S, v2.4S
        str q0, [x0], #32
        str q22, [x0], #32
        mul v2.4S, v30.4S, v16.S[0]
        str q20, [x0, #-48]
        sub x3, x3, 1
        cbnz x3, loop
        mls v2.4S, v29.4S, v7.4S
        ldr q16, [x0, #32]
        ldr q20, [x0, #0]
        mls v19.4S, v18.4S, v7.4S
        add v22.4S, v20.4S, v2.4S
        sub v6.4S, v20.4S, v2.4S
        add v2.4S, v16.4S, v19.4S
        sub v4.4S, v16.4S, v19.4S
        str q22, [x0], #32
        str q6, [x0, #-16]
        str q4, [x0, #16]
        str q2, [x0], #32
        ret
