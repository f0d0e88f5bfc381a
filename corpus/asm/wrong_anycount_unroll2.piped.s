// expect: invalid
// SLOTHY 0.2.2, confirmed under unicorn: odd counts lose the last iteration; count 1 runs away.
        .text
        .global w_anycount_unroll2
        .type w_anycount_unroll2, %function
w_anycount_unroll2:
        ldr q4, [x2], #16
        ldr q20, [x1], #16
        ldr q3, [x2], #16
        mul v20.4S, v20.4S, v4.4S
        ldr q4, [x1], #16
        mul v20.4S, v20.4S, v20.4S
        lsr x3, x3, #1
        sub x3, x3, #1
cbz x3, loop_postamble
loop:
        ldr q19, [x1], #16
        str q20, [x0], #16
        mul v2.4S, v4.4S, v3.4S
        ldr q16, [x2], #16
        ldr q4, [x1], #16
        mul v22.4S, v19.4S, v16.4S
        mul v16.4S, v2.4S, v2.4S
        ldr q3, [x2], #16
        mul v20.4S, v22.4S, v22.4S
        str q16, [x0], #16
        sub x3, x3, 1
        cbnz x3, loop
loop_postamble:
        mul v19.4S, v4.4S, v3.4S
        str q20, [x0], #16
        mul v4.4S, v19.4S, v19.4S
        str q4, [x0], #16
        b loop_end
loop_end:
        ret
