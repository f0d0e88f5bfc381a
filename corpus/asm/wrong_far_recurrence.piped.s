// expect: invalid
// SLOTHY 0.2.2, confirmed under unicorn: x2 = x0+16, so each store feeds the next load; the load moved above the store.
        .text
        .global w_far_recurrence
        .type w_far_recurrence, %function
w_far_recurrence:
        dup v7.4s, w4
        add x2, x0, #16
        ldr q31, [x0, #0]
        add x0, x0, #16
        mul v5.4S, v31.4S, v31.4S
        sub x3, x3, #1
loop:
        ldr q31, [x0, #0]
        add x0, x0, #16
        mul v28.4S, v5.4S, v7.4S
        mul v5.4S, v31.4S, v31.4S
        str q28, [x2], #16
        sub x3, x3, 1
        cbnz x3, loop
        mul v31.4S, v5.4S, v7.4S
        str q31, [x2], #16
        ret
