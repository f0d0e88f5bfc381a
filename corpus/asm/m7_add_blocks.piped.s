// expect: valid
// The output of SLOTHY 0.2.2 for m7, less its comments.
        .syntax unified
        .thumb
        .text
        .global add_blocks
        .type add_blocks, %function
add_blocks:
        push {r4-r11, lr}
        ldm r1!, {r6,r12,r14}
        ldm r2!, {r4,r9,r11}
        sub r3, r3, #1
loop:
        uadd16 r5, r14, r11
        subs r3, r3, #1
        uadd16 r8, r12, r9
        str r8, [r0, #4]
        uadd16 r7, r6, r4
        ldm r1!, {r6,r12,r14}
        str r7, [r0], #12
        str r5, [r0, #-4]
        ldm r2!, {r4,r9,r11}
        bne loop
        uadd16 r7, r14, r11
        str r7, [r0, #8]
        uadd16 r7, r12, r9
        subs r3, r3, #1
        uadd16 r6, r6, r4
        str r7, [r0, #4]
        str r6, [r0], #12
        pop {r4-r11, pc}
