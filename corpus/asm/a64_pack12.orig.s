// Packs 12-bit coefficients into bytes, with narrowing moves and a three-way store.
// validate: assume x3 >= 2
// validate: noalias x0, x1
// validate: out
        .text
        .global pack12
        .type pack12, %function
pack12:
loop:
        ld2 {v0.8h, v1.8h}, [x1], #32
        xtn v2.8b, v0.8h
        ushr v3.8h, v0.8h, #8
        xtn v3.8b, v3.8h
        xtn v5.8b, v1.8h
        sli v3.8b, v5.8b, #4
        ushr v4.8h, v1.8h, #4
        xtn v4.8b, v4.8h
        st3 {v2.8b, v3.8b, v4.8b}, [x0], #24
        sub x3, x3, #1
        cbnz x3, loop
        ret
