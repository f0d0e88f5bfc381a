// expect: valid
// The output of SLOTHY 0.2.2 for a55, less its comments.
        .text
        .global scalar_loads
        .type scalar_loads, %function
scalar_loads:
        dup v7.4s, w4
        ldr x9, [x1], #16
        ldr x14, [x1, #-8]
        ins v27.d[0], x9
        sub x3, x3, #1
loop:
        ins v27.d[1], x14
        ldr x14, [x1, #8]
        ldr x9, [x1], #16
        sqrdmulh v0.4S, v27.4S, v7.4S
        mls v27.4S, v0.4S, v7.4S
        str q27, [x0], #16
        ins v27.d[0], x9
        sub x3, x3, 1
        cbnz x3, loop
        ins v27.d[1], x14
        sqrdmulh v0.4S, v27.4S, v7.4S
        mls v27.4S, v0.4S, v7.4S
        str q27, [x0], #16
        ret
