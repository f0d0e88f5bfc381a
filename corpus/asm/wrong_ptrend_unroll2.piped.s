// expect: invalid
// SLOTHY 0.2.2, confirmed under unicorn: Armv7-M: unrolling halves the end POINTER (lsr r3).
        .syntax unified
        .thumb
        .text
        .global w_ptrend_unroll2
        .type w_ptrend_unroll2, %function
w_ptrend_unroll2:
        push {r4-r11, lr}
        add r3, r0, r3, lsl #2
        ldr r8, [r1], #4
        ldr r12, [r2], #4
        ldr r5, [r2], #4
        ldr r7, [r1], #4
        mul r8, r8, r12
        lsr r3, r3, #1
        sub r3, r3, #8
1:
        str r8, [r0], #4
        ldr r9, [r1], #4
        ldr r8, [r2], #4
        mul r14, r7, r5
        str r14, [r0], #4
        ldr r7, [r1], #4
        ldr r5, [r2], #4
        mul r8, r9, r8
        cmp r0, r3
        bne 1b
        str r8, [r0], #4
        mul r7, r7, r5
        str r7, [r0], #4
        pop {r4-r11, pc}
