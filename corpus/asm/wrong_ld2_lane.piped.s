// expect: invalid
// SLOTHY 0.2.2, confirmed under unicorn: lane ld2 without writeback is modelled as overwriting whole registers.
        .text
        .global w_ld2_lane
        .type w_ld2_lane, %function
w_ld2_lane:
        ldr q16, [x1], #16
        ldr q19, [x1], #16
        mul v19.4S, v16.4S, v19.4S
        sub x3, x3, #1
loop:
        ld2 { v26.s, v27.s }[1], [x2]
        ldr q28, [x1], #16
        mla v19.4S, v26.4S, v27.4S
        ldr q2, [x1], #16
        str q19, [x0], #16
        mul v19.4S, v28.4S, v2.4S
        sub x3, x3, 1
        cbnz x3, loop
        ld2 { v21.s, v22.s }[1], [x2]
        mla v19.4S, v21.4S, v22.4S
        str q19, [x0], #16
        ret
