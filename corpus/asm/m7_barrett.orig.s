// Barrett reduction of two packed coefficients.
// validate: assume r3 >= 2
// validate: noalias r0, r1
// validate: out
        .syntax unified
        .thumb
        .text
        .global barrett
        .type barrett, %function
barrett:
        push {r4-r11, lr}
        movw r10, #20159
        movw r11, #3329
loop:
        ldr r4, [r1], #4
        smulbb r5, r4, r10
        smultb r6, r4, r10
        asr r5, r5, #26
        asr r6, r6, #26
        smulbb r5, r5, r11
        smulbb r6, r6, r11
        pkhbt r5, r5, r6, lsl #16
        usub16 r4, r4, r5
        str r4, [r0], #4
        subs r3, r3, #1
        bne loop
        pop {r4-r11, pc}
