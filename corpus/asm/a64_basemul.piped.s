// expect: valid
// The output of SLOTHY 0.2.2 for a55, less its comments.
        .text
        .global basemul
        .type basemul, %function
basemul:
        ldr w5, =0xf3010d01
        dup v7.4s, w5
        ld2 {v3.8H, v4.8H}, [x2], #32
        ld2 {v26.8H, v27.8H}, [x1], #32
        smull2 v2.4S, v26.8H, v4.8H
        smull v26.4S, v26.4H, v4.4H
        smlal2 v2.4S, v27.8H, v3.8H
        smlal v26.4S, v27.4H, v3.4H
        sub x3, x3, #1
loop:
        ld2 {v29.8H, v30.8H}, [x1], #32
        uzp1 v3.8H, v26.8H, v2.8H
        mul v3.8H, v3.8H, v7.H[1]
        ld2 {v16.8H, v17.8H}, [x2], #32
        smlsl v26.4S, v3.4H, v7.H[0]
        smlsl2 v2.4S, v3.8H, v7.H[0]
        uzp2 v3.8H, v26.8H, v2.8H
        smull2 v2.4S, v29.8H, v17.8H
        smull v26.4S, v29.4H, v17.4H
        str q3, [x0], #16
        smlal2 v2.4S, v30.8H, v16.8H
        smlal v26.4S, v30.4H, v16.4H
        sub x3, x3, 1
        cbnz x3, loop
        uzp1 v29.8H, v26.8H, v2.8H
        mul v29.8H, v29.8H, v7.H[1]
        smlsl v26.4S, v29.4H, v7.H[0]
        smlsl2 v2.4S, v29.8H, v7.H[0]
        uzp2 v26.8H, v26.8H, v2.8H
        str q26, [x0], #16
        ret
