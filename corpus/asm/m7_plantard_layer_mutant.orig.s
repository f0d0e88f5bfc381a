// One NTT layer in Plantard arithmetic. The end pointer waits in a floating-point register.
// validate: noalias r0
// validate: out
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
loop:
        ldr.w r4, [r0, #0]
        ldr.w r5, [r0, #64]
        ldr.w r6, [r1], #4
        smulwb r7, r6, r5
        smulwt r5, r6, r5
        smlabb r7, r7, r11, r10
        smlabb r5, r5, r11, r10
        pkhtb r7, r5, r7, asr #16
        usub16 r5, r4, r7
        uadd16 r4, r4, r7
        str.w r5, [r0, #64]
        str.w r4, [r0], #4
        vmov r12, s16
        cmp.w r0, r12
        bne.w loop
        vpop {s16}
        pop {r4-r11, pc}

        .section .rodata
        .p2align 2
twiddles:
        .word 0x16c32c10, 0xbc2c9a1c, 0x66f8144d, 0x71811d74
        .word 0xea3cc040, 0x044e701f, 0xac4184ce, 0x6681f601
        .word 0x6da8cba2, 0xa1074e35, 0x2924384a, 0xdda02ec1
        .word 0xb805896c, 0xdd651f9b, 0x97ccf03c, 0x3f228731
