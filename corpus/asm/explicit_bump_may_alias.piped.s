// expect: invalid
// differs under unicorn at these overlaps: x0-x1: 32,64,128
        .text
        .global explicit_bump
        .type explicit_bump, %function
explicit_bump:
        dup v7.8h, w4
        ldr q18, [x1]
        ldr q3, [x1, #16]
        sub x3, x3, #1
loop:
        mul v2.8H, v18.8H, v3.8H
        add x1, x1, #32
        ldr q18, [x1]
        sqrdmulh v17.8H, v2.8H, v7.8H
        ldr q3, [x1, #16]
        str q17, [x0]
        add x0, x0, #16
        sub x3, x3, 1
        cbnz x3, loop
        mul v17.8H, v18.8H, v3.8H
        add x1, x1, #32
        sqrdmulh v2.8H, v17.8H, v7.8H
        str q2, [x0]
        add x0, x0, #16
        ret
