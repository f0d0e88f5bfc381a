// Complex products by dual multiply-accumulate, with a fifth argument on the stack.
// validate: assume r3 >= 2
// validate: noalias r0, r1, r2
// validate: out
        .syntax unified
        .thumb
        .text
        .global dual_mac
        .type dual_mac, %function
dual_mac:
        push {r4-r11, lr}
        ldr r11, [sp, #36]
loop:
        ldr r4, [r1], #4
        ldr r5, [r2], #4
        smuadx r6, r4, r5
        smlad r7, r4, r5, r11
        smulbb r8, r6, r11
        pkhtb r6, r7, r8, asr #16
        str r6, [r0], #4
        subs r3, r3, #1
        bne loop
        pop {r4-r11, pc}
