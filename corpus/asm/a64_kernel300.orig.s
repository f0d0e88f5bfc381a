// Fifty-six butterflies on eight vectors: a kernel of 300 instructions.
// validate: assume x3 >= 2
// validate: noalias x0, x1
// validate: out
.macro butterfly lo, hi, plain, scaled
        sqrdmulh v5.4s, \hi\().4s, v6.s[\scaled]
        mul v4.4s, \hi\().4s, v6.s[\plain]
        mls v4.4s, v5.4s, v7.4s
        sub \hi\().4s, \lo\().4s, v4.4s
        add \lo\().4s, \lo\().4s, v4.4s
.endm

        .text
        .global kernel300
        .type kernel300, %function
kernel300:
        dup v7.4s, w4
loop:
        ldr q16, [x0, #0]
        ldr q17, [x0, #16]
        ldr q18, [x0, #32]
        ldr q19, [x0, #48]
        ldr q20, [x0, #64]
        ldr q21, [x0, #80]
        ldr q22, [x0, #96]
        ldr q23, [x0, #112]
        ldr q6, [x1], #16
        butterfly v16, v20, 0, 1
        butterfly v17, v21, 0, 1
        butterfly v18, v22, 0, 1
        butterfly v19, v23, 0, 1
        butterfly v16, v18, 2, 3
        butterfly v17, v19, 2, 3
        butterfly v20, v22, 2, 3
        butterfly v21, v23, 2, 3
        butterfly v16, v17, 0, 1
        butterfly v18, v19, 0, 1
        butterfly v20, v21, 0, 1
        butterfly v22, v23, 0, 1
        butterfly v16, v20, 2, 3
        butterfly v17, v21, 2, 3
        butterfly v18, v22, 2, 3
        butterfly v19, v23, 2, 3
        ldr q6, [x1], #16
        butterfly v16, v18, 0, 1
        butterfly v17, v19, 0, 1
        butterfly v20, v22, 0, 1
        butterfly v21, v23, 0, 1
        butterfly v16, v17, 2, 3
        butterfly v18, v19, 2, 3
        butterfly v20, v21, 2, 3
        butterfly v22, v23, 2, 3
        butterfly v16, v20, 0, 1
        butterfly v17, v21, 0, 1
        butterfly v18, v22, 0, 1
        butterfly v19, v23, 0, 1
        butterfly v16, v18, 2, 3
        butterfly v17, v19, 2, 3
        butterfly v20, v22, 2, 3
        butterfly v21, v23, 2, 3
        ldr q6, [x1], #16
        butterfly v16, v17, 0, 1
        butterfly v18, v19, 0, 1
        butterfly v20, v21, 0, 1
        butterfly v22, v23, 0, 1
        butterfly v16, v20, 2, 3
        butterfly v17, v21, 2, 3
        butterfly v18, v22, 2, 3
        butterfly v19, v23, 2, 3
        butterfly v16, v18, 0, 1
        butterfly v17, v19, 0, 1
        butterfly v20, v22, 0, 1
        butterfly v21, v23, 0, 1
        butterfly v16, v17, 2, 3
        butterfly v18, v19, 2, 3
        butterfly v20, v21, 2, 3
        butterfly v22, v23, 2, 3
        ldr q6, [x1], #16
        butterfly v16, v20, 0, 1
        butterfly v17, v21, 0, 1
        butterfly v18, v22, 0, 1
        butterfly v19, v23, 0, 1
        butterfly v16, v18, 2, 3
        butterfly v17, v19, 2, 3
        butterfly v20, v22, 2, 3
        butterfly v21, v23, 2, 3
        str q17, [x0, #16]
        str q18, [x0, #32]
        str q19, [x0, #48]
        str q20, [x0, #64]
        str q21, [x0, #80]
        str q22, [x0, #96]
        str q23, [x0, #112]
        str q16, [x0], #128
        sub x3, x3, #1
        cbnz x3, loop
        ret
