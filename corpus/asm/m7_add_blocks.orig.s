// Adds packed coefficients, three words at a time, by load-multiple.
// validate: assume r3 >= 2
// validate: noalias r0, r1, r2
// validate: out
        .syntax unified
        .thumb
        .text
        .global add_blocks
        .type add_blocks, %function
add_blocks:
        push {r4-r11, lr}
loop:
        ldm r1!, {r4-r6}
        ldm r2!, {r7-r9}
        uadd16 r4, r4, r7
        uadd16 r5, r5, r8
        uadd16 r6, r6, r9
        str r5, [r0, #4]
        str r6, [r0, #8]
        str r4, [r0], #12
        subs r3, r3, #1
        bne loop
        pop {r4-r11, pc}
