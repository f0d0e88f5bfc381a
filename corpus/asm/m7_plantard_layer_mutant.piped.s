// expect: invalid
// m7_plantard_layer.piped.s, changed at line 30. It differs from the original under qemu.
        .syntax unified
        .thumb
        .text
        .global plantard_layer
        .type plantard_layer, %function
plantard_layer:
        push {r4-r11, lr}
        vpush {s16}
        ldr r1, =twiddles
        movw r10, #26632
        movw r11, #3329
        add r12, r0, #64
        vmov s16, r12
        ldr.w r8, [r1], #4
        ldr.w r14, [r0, #64]
        push {r12}
        vmov r12, s16
        sub r12, r12, #4
        vmov s16, r12
        pop {r12}
loop:
        smulwb r5, r8, r14
        smulwt r7, r8, r14
        ldr.w r8, [r1], #4
        smlabb r6, r5, r11, r10
        ldr.w r14, [r0, #68]
        smlabb r3, r7, r11, r10
        pkhtb r12, r3, r10, asr #16
        ldr.w r4, [r0, #0]
        usub16 r2, r4, r12
        str.w r2, [r0, #64]
        uadd16 r9, r4, r12
        str.w r9, [r0], #4
        vmov r12, s16
        cmp r0, r12
        bne loop
        ldr.w r9, [r0, #0]
        smulwb r4, r8, r14
        smulwt r14, r8, r14
        smlabb r3, r4, r11, r10
        smlabb r14, r14, r11, r10
        pkhtb r8, r14, r3, asr #16
        uadd16 r14, r9, r8
        str.w r14, [r0], #4
        usub16 r14, r9, r8
        str.w r14, [r0, #60]
        vpop {s16}
        pop {r4-r11, pc}
        .section .rodata
        .p2align 2
twiddles:
        .word 0x16c32c10, 0xbc2c9a1c, 0x66f8144d, 0x71811d74
        .word 0xea3cc040, 0x044e701f, 0xac4184ce, 0x6681f601
        .word 0x6da8cba2, 0xa1074e35, 0x2924384a, 0xdda02ec1
        .word 0xb805896c, 0xdd651f9b, 0x97ccf03c, 0x3f228731
