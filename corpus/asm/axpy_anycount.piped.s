// expect: valid
// SLOTHY 0.2.2, a55 allow_post=True unknown_iteration_count=True minimize_overlapping=False; agrees under unicorn for the admitted counts up to 12
        .text
        .global axpy_anycount
        .type axpy_anycount, %function
axpy_anycount:
        dup v7.8h, w4
        ldr q17, [x1], #16
        ldr q18, [x2], #16
        sub x3, x3, #1
cbz x3, loop_postamble
loop:
        mla v18.8H, v17.8H, v7.8H
        ldr q17, [x1], #16
        srshr v3.8H, v18.8H, #2
        ldr q18, [x2], #16
        str q3, [x0], #16
        sub x3, x3, 1
        cbnz x3, loop
loop_postamble:
        mla v18.8H, v17.8H, v7.8H
        srshr v17.8H, v18.8H, #2
        str q17, [x0], #16
        b loop_end
loop_end:
        ret
