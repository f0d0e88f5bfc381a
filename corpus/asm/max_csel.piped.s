// expect: valid
// SLOTHY 0.2.2, a55 allow_pre=False allow_post=True minimize_overlapping=False; agrees under unicorn for the admitted counts up to 12
        .text
        .global max_csel
        .type max_csel, %function
max_csel:
        mov x7, #0
        ldr x11, [x1], #8
        ldr x9, [x2], #8
        sub x3, x3, #1
loop:
        eor x12, x11, x9, lsl   #3
        ldr x11, [x1], #8
        cmp x12, x7
        ldr x9, [x2], #8
        csel x7, x12, x7, hi
        str x7, [x0], #8
        sub x3, x3, 1
        cbnz x3, loop
        eor x4, x11, x9, lsl     #3
        cmp x4, x7
        csel x7, x4, x7, hi
        str x7, [x0], #8
        mov x0, x7
        ret
