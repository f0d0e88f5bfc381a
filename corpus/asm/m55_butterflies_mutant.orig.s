// One NTT layer on Helium, with its twiddles loaded in pairs.
// validate: assume r3 >= 2
// validate: noalias r0, r1
// validate: out
        .syntax unified
        .thumb
        .text
        .global butterflies
        .type butterflies, %function
butterflies:
        push {r4-r11, lr}
        vpush {d8-d15}
        movw r11, #0xe001
        movt r11, #0x7f
        mov lr, r3
loop:
        ldrd r4, r5, [r1], #8
        vldrw.u32 q0, [r0]
        vldrw.u32 q1, [r0, #16]
        vmul.s32 q2, q1, r4
        vqrdmulh.s32 q1, q1, r5
        vmla.s32 q2, q1, r11
        vsub.u32 q1, q0, q2
        vadd.u32 q0, q0, q2
        vstrw.u32 q1, [r0, #16]
        vstrw.u32 q0, [r0], #32
        le lr, loop
        vpop {d8-d15}
        pop {r4-r11, pc}
