// expect: valid
// The output of SLOTHY 0.2.2 for a55, less its comments.
.macro rotate to, from, bits
        shl \to\().4s, \from\().4s, #\bits
        sri \to\().4s, \from\().4s, #(32 - \bits)
.endm
        .text
        .global quarter_round
        .type quarter_round, %function
quarter_round:
        ldr q17, [x1], #48
        ldr q3, [x1, #-32]
        ldr q25, [x1, #-16]
        add v1.4S, v17.4S, v3.4S
        ldr q17, [x1], #48
        eor v25.16B, v25.16B, v1.16B
        shl v1.4S, v25.4S, #12
        sri v1.4S, v25.4S, #(32 - 12)
        ldr q29, [x1, #-32]
        add v1.4S, v3.4S, v1.4S
        ldr q3, [x1, #-16]
        lsr x3, x3, #1
        sub x3, x3, #1
loop:
        str q1, [x0], #16
        add v7.4S, v17.4S, v29.4S
        ldr q24, [x1], #48
        eor v30.16B, v3.16B, v7.16B
        shl v25.4S, v30.4S, #12
        ldr q5, [x1, #-32]
        sri v25.4S, v30.4S, #(32 - 12)
        ldr q22, [x1, #-16]
        add v23.4S, v29.4S, v25.4S
        add v19.4S, v24.4S, v5.4S
        ldr q29, [x1, #16]
        eor v31.16B, v22.16B, v19.16B
        shl v28.4S, v31.4S, #12
        str q23, [x0], #16
        sri v28.4S, v31.4S, #(32 - 12)
        ldr q17, [x1], #48
        add v1.4S, v5.4S, v28.4S
        ldr q3, [x1, #-16]
        sub x3, x3, 1
        cbnz x3, loop
        add v25.4S, v17.4S, v29.4S
        str q1, [x0], #16
        eor v25.16B, v3.16B, v25.16B
        shl v3.4S, v25.4S, #12
        sri v3.4S, v25.4S, #(32 - 12)
        add v3.4S, v29.4S, v3.4S
        str q3, [x0], #16
        ret
