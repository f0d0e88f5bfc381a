// expect: valid
// SLOTHY 0.2.2, m7 minimize_overlapping=False; agrees under unicorn for the admitted counts up to 12
        .syntax unified
        .thumb
        .text
        .global m7_mac
        .type m7_mac, %function
m7_mac:
        push {r4-r11, lr}
        ldr r7, [r2], #4
        ldr r14, [r1], #4
        sub r3, r3, #1
loop:
        mul r5, r14, r7
        subs r3, r3, #1
        ldr r7, [r2], #4
        eor r5, r5, r14, ror #7
        ldr r14, [r1], #4
        str r5, [r0], #4
        bne loop
        subs r3, r3, #1
        mul r5, r14, r7
        eor r11, r5, r14, ror #7
        str r11, [r0], #4
        pop {r4-r11, pc}
