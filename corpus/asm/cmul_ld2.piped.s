// expect: valid
// SLOTHY 0.2.2, a55; agrees under unicorn for the admitted counts up to 12
        .text
        .global cmul_ld2
        .type cmul_ld2, %function
cmul_ld2:
        ld2 {v27.4S, v28.4S}, [x1], #32
        ld2 {v5.4S, v6.4S}, [x2], #32
        sub x3, x3, #1
loop:
        mul v2.4S, v27.4S, v5.4S
        mul v3.4S, v27.4S, v6.4S
        mls v2.4S, v28.4S, v6.4S
        mla v3.4S, v28.4S, v5.4S
        ld2 {v27.4S, v28.4S}, [x1], #32
        ld2 {v5.4S, v6.4S}, [x2], #32
        st2 {v2.4S, v3.4S}, [x0], #32
        subs x3, x3, #1
        b.gt loop
        mul v24.4S, v27.4S, v5.4S
        mul v25.4S, v27.4S, v6.4S
        mls v24.4S, v28.4S, v6.4S
        mla v25.4S, v28.4S, v5.4S
        st2 {v24.4S, v25.4S}, [x0], #32
        ret
