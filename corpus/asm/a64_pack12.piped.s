// expect: valid
// The output of SLOTHY 0.2.2 for n1, less its comments.
        .text
        .global pack12
        .type pack12, %function
pack12:
        ld2 {v4.8H, v5.8H}, [x1], #32
        sub x3, x3, #1
loop:
        ushr v18.8H, v4.8H, #8
        xtn v19.8B, v4.8H
        ushr v1.8H, v5.8H, #4
        xtn v23.8B, v5.8H
        ld2 {v4.8H, v5.8H}, [x1], #32
        xtn v20.8B, v18.8H
        xtn v21.8B, v1.8H
        sli v20.8B, v23.8B, #4
        st3 {v19.8B, v20.8B, v21.8B}, [x0], #24
        sub x3, x3, 1
        cbnz x3, loop
        ushr v19.8H, v4.8H, #8
        xtn v18.8B, v4.8H
        ushr v4.8H, v5.8H, #4
        xtn v7.8B, v5.8H
        xtn v19.8B, v19.8H
        xtn v20.8B, v4.8H
        sli v19.8B, v7.8B, #4
        st3 {v18.8B, v19.8B, v20.8B}, [x0], #24
        ret
