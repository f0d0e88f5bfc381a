// Builds each vector from two scalar loads, in a register whose old contents do not matter.
// validate: assume x3 >= 2
// validate: noalias x0, x1
// validate: out
        .text
        .global scalar_loads
        .type scalar_loads, %function
scalar_loads:
        dup v7.4s, w4
loop:
        ldr x5, [x1], #16
        ldr x6, [x1, #-8]
        ins v0.d[0], x5
        ins v0.d[1], x6
        sqrdmulh v1.4s, v0.4s, v7.4s
        mls v0.4s, v1.4s, v7.4s
        str q0, [x0], #16
        sub x3, x3, #1
        cbnz x3, loop
        ret
