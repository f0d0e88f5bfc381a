// Two functions in one file, each with declarations of its own.
// validate: assume x3 >= 2
// validate: noalias x0, x1
        .text
        .global make_unsigned
        .type make_unsigned, %function
make_unsigned:
        // validate: out
        mov w5, #3329
        dup v7.8h, w5
lift:
        ldr q0, [x1], #16
        sshr v1.8h, v0.8h, #15
        and v1.16b, v1.16b, v7.16b
        add v0.8h, v0.8h, v1.8h
        str q0, [x0], #16
        sub x3, x3, #1
        cbnz x3, lift
        ret

        // validate: out x0
        .global count_bits
        .type count_bits, %function
count_bits:
        movi v7.8h, #0
count:
        ldr q0, [x1], #16
        cnt v0.16b, v0.16b
        uaddlp v0.8h, v0.16b
        add v7.8h, v7.8h, v0.8h
        subs x3, x3, #1
        b.ne count
        uaddlv s0, v7.8h
        fmov w0, s0
        ret
