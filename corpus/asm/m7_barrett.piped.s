// expect: valid
// The output of SLOTHY 0.2.2 for m7, less its comments.
        .syntax unified
        .thumb
        .text
        .global barrett
        .type barrett, %function
barrett:
        push {r4-r11, lr}
        movw r10, #20159
        movw r11, #3329
        ldr r5, [r1], #4
        sub r3, r3, #1
loop:
        subs r3, r3, #1
        smultb r12, r5, r10
        smulbb r4, r5, r10
        asr r8, r12, #26
        asr r9, r4, #26
        smulbb r14, r8, r11
        smulbb r9, r9, r11
        pkhbt r2, r9, r14, lsl #16
        usub16 r12, r5, r2
        ldr r5, [r1], #4
        str r12, [r0], #4
        bne loop
        subs r3, r3, #1
        smultb r12, r5, r10
        smulbb r7, r5, r10
        asr r14, r12, #26
        asr r8, r7, #26
        smulbb r2, r14, r11
        smulbb r9, r8, r11
        pkhbt r12, r9, r2, lsl #16
        usub16 r12, r5, r12
        str r12, [r0], #4
        pop {r4-r11, pc}
