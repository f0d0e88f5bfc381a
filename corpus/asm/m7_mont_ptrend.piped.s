// expect: valid
// SLOTHY 0.2.2, m7 minimize_overlapping=False loop_type=CmpLoop; agrees under unicorn for the admitted counts up to 12
        .syntax unified
        .thumb
        .text
        .global m7_mont_ptrend
        .type m7_mont_ptrend, %function
m7_mont_ptrend:
        push {r4-r11, lr}
        movw r10, #12287
        movw r11, #12289
        add r3, r0, r3, lsl #2
        ldr r9, [r2], #4
        ldr r7, [r1], #4
        sub r3, r3, #4
1:
        smull r5, r14, r7, r9
        ldr r9, [r2], #4
        ldr r7, [r1], #4
        mul r6, r5, r10
        smlal r5, r14, r6, r11
        str r14, [r0], #4
        cmp r0, r3
        bne 1b
        smull r14, r9, r7, r9
        mul r6, r14, r10
        smlal r14, r9, r6, r11
        str r9, [r0], #4
        pop {r4-r11, pc}
