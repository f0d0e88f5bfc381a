// expect: invalid
// one trip is admitted, and differs under unicorn
        .text
        .global mix_ld4
        .type mix_ld4, %function
mix_ld4:
        dup v20.4s, w4
        ld4 {v27.4S, v28.4S, v29.4S, v30.4S}, [x1], #64
        sub v5.4S, v29.4S, v30.4S
        add v6.4S, v29.4S, v30.4S
        add v19.4S, v27.4S, v28.4S
        mul v17.4S, v5.4S, v20.4S
        sub x3, x3, #1
loop:
        sub v5.4S, v27.4S, v28.4S
        ld4 {v27.4S, v28.4S, v29.4S, v30.4S}, [x1], #64
        sub v25.4S, v19.4S, v6.4S
        add v23.4S, v19.4S, v6.4S
        add v24.4S, v5.4S, v17.4S
        sub v18.4S, v29.4S, v30.4S
        sub v26.4S, v5.4S, v17.4S
        add v6.4S, v29.4S, v30.4S
        mul v17.4S, v18.4S, v20.4S
        add v19.4S, v27.4S, v28.4S
        st4 {v23.4S, v24.4S, v25.4S, v26.4S}, [x0], #64
        sub x3, x3, 1
        cbnz x3, loop
        sub v3.4S, v19.4S, v6.4S
        sub v29.4S, v27.4S, v28.4S
        add v1.4S, v19.4S, v6.4S
        add v2.4S, v29.4S, v17.4S
        sub v4.4S, v29.4S, v17.4S
        st4 {v1.4S, v2.4S, v3.4S, v4.4S}, [x0], #64
        ret
