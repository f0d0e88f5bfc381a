// expect: valid
// The output of SLOTHY 0.2.2 for m7, less its comments.
        .syntax unified
        .thumb
        .text
        .global dual_mac
        .type dual_mac, %function
dual_mac:
        push {r4-r11, lr}
        ldr r11, [sp, #36]
        ldr r12, [r1], #4
        ldr r10, [r2], #4
        smuadx r7, r12, r10
        sub r3, r3, #1
loop:
        smlad r6, r12, r10, r11
        ldr r12, [r1], #4
        smulbb r5, r7, r11
        ldr r10, [r2], #4
        subs r3, r3, #1
        pkhtb r8, r6, r5, asr #16
        smuadx r7, r12, r10
        str r8, [r0], #4
        bne loop
        subs r3, r3, #1
        smulbb r7, r7, r11
        smlad r10, r12, r10, r11
        pkhtb r5, r10, r7, asr #16
        str r5, [r0], #4
        pop {r4-r11, pc}
