// expect: invalid
// differs under unicorn at these overlaps: x0-x1: 32; x0-x2: none
        .text
        .global fir_ext
        .type fir_ext, %function
fir_ext:
        ldr q7, [x2]
        ldr q0, [x1], #16
        mul v18.4S, v0.4S, v7.S[0]
        ldr q17, [x1], #16
        ext v2.16B, v0.16B, v17.16B, #8
        ext v0.16B, v0.16B, v17.16B, #4
        mla v18.4S, v0.4S, v7.S[1]
        orr v0.16B, v17.16B, v17.16B
        sub x3, x3, #1
loop:
        mla v18.4S, v2.4S, v7.S[2]
        ldr q17, [x1], #16
        ext v3.16B, v0.16B, v17.16B, #4
        ext v2.16B, v0.16B, v17.16B, #8
        str q18, [x0], #16
        mul v18.4S, v0.4S, v7.S[0]
        orr v0.16B, v17.16B, v17.16B
        mla v18.4S, v3.4S, v7.S[1]
        sub x3, x3, 1
        cbnz x3, loop
        mla v18.4S, v2.4S, v7.S[2]
        str q18, [x0], #16
        ret
