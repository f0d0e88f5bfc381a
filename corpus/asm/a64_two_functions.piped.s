// expect: valid
// The output of SLOTHY 0.2.2 for n1, less its comments.
        .text
        .global make_unsigned
        .type make_unsigned, %function
make_unsigned:
        mov w5, #3329
        dup v7.8h, w5
        ldr q18, [x1], #16
        sshr v27.8H, v18.8H, #15
        and v24.16B, v27.16B, v7.16B
        sub x3, x3, #1
lift:
        add v20.8H, v18.8H, v24.8H
        ldr q18, [x1], #16
        str q20, [x0], #16
        sshr v27.8H, v18.8H, #15
        and v24.16B, v27.16B, v7.16B
        sub x3, x3, 1
        cbnz x3, lift
        add v25.8H, v18.8H, v24.8H
        str q25, [x0], #16
        ret
        .global count_bits
        .type count_bits, %function
count_bits:
        movi v7.8h, #0
        ldr q18, [x1], #16
        sub x3, x3, #1
count:
        cnt v27.16B, v18.16B
        ldr q18, [x1], #16
        uaddlp v24.8H, v27.16B
        add v7.8H, v7.8H, v24.8H
        subs x3, x3, #1
        b.ne count
        cnt v18.16B, v18.16B
        uaddlp v24.8H, v18.16B
        add v7.8H, v7.8H, v24.8H
        uaddlv s0, v7.8h
        fmov w0, s0
        ret
