// Products of degree-one polynomials, with Montgomery reduction; the modulus comes from a literal pool.
// validate: assume x3 >= 2
// validate: noalias x0, x1, x2
// validate: out
        .text
        .global basemul
        .type basemul, %function
basemul:
        ldr w5, =0xf3010d01
        dup v7.4s, w5
loop:
        ld2 {v0.8h, v1.8h}, [x1], #32
        ld2 {v2.8h, v3.8h}, [x2], #32
        smull v4.4s, v0.4h, v3.4h
        smull2 v5.4s, v0.8h, v3.8h
        smlal v4.4s, v1.4h, v2.4h
        smlal2 v5.4s, v1.8h, v2.8h
        uzp1 v6.8h, v4.8h, v5.8h
        mul v6.8h, v6.8h, v7.h[1]
        smlsl v4.4s, v6.4h, v7.h[0]
        smlsl2 v5.4s, v6.8h, v7.h[0]
        uzp2 v0.8h, v4.8h, v5.8h
        str q0, [x0], #16
        sub x3, x3, #1
        cbnz x3, loop
        ret
