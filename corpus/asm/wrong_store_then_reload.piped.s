// expect: invalid
// SLOTHY 0.2.2, confirmed under unicorn: a load moved above the store to the same address.
        .text
        .global w_store_then_reload
        .type w_store_then_reload, %function
w_store_then_reload:
        dup v7.4s, w4
        ldr q3, [x2]
        ldr q16, [x1], #16
        mul v17.4S, v3.4S, v7.4S
        mul v3.4S, v16.4S, v16.4S
        sub x3, x3, #1
loop:
        ldr q16, [x1], #16
        str q3, [x2]
        ldr q18, [x2]
        mul v3.4S, v16.4S, v16.4S
        str q17, [x0], #16
        mul v17.4S, v18.4S, v7.4S
        sub x3, x3, 1
        cbnz x3, loop
        str q3, [x2]
        str q17, [x0], #16
        ret
