// expect: invalid
// SLOTHY 0.2.2, confirmed under unicorn: the next post-increment load moved above an add that reads the pointer.
        .text
        .global w_addr_as_data_symbolic
        .type w_addr_as_data_symbolic, %function
w_addr_as_data_symbolic:
        ldr x8, [x1], #8
        mul x11, x8, x4
        sub x3, x3, #1
loop:
        ldr x8, [x1], #8
        add x5, x11, x1
        str x5, [x0], #8
        mul x11, x8, x4
        sub x3, x3, 1
        cbnz x3, loop
        add x8, x11, x1
        str x8, [x0], #8
        ret
