// Half a ChaCha quarter round on four streams, unrolled twice.
// validate: assume x3 >= 4 && x3 % 2 == 0
// validate: noalias x0, x1
// validate: out
.macro rotate to, from, bits
        shl \to\().4s, \from\().4s, #\bits
        sri \to\().4s, \from\().4s, #(32 - \bits)
.endm

        .text
        .global quarter_round
        .type quarter_round, %function
quarter_round:
loop:
        ldr q0, [x1], #48
        ldr q1, [x1, #-32]
        ldr q2, [x1, #-16]
        add v0.4s, v0.4s, v1.4s
        eor v2.16b, v2.16b, v0.16b
        rotate v3, v2, 12
        add v1.4s, v1.4s, v3.4s
        str q1, [x0], #16
        sub x3, x3, #1
        cbnz x3, loop
        ret
