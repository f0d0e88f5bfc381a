// The count is the low half of a register.
// validate: assume w3 >= 2
// validate: noalias x0, x1
// validate: out
        .global f
        .type f, %function
f:
        dup v7.4s, w4
1:
        ldr q0, [x1], #16
        mul v0.4s, v0.4s, v7.4s
        str q0, [x0], #16
        subs w3, w3, #1
        b.ne 1b
        ret
