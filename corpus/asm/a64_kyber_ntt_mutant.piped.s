// expect: invalid
// a64_kyber_ntt.piped.s, changed at line 297. It differs from the original under qemu.
#define FRAME 80
left .req x2
quot .req v4
prod .req v5
.macro finish lo, hi
        mls prod.8h, quot.8h, v1.h[6]
        sub \hi\().8h, \lo\().8h, prod.8h
        add \lo\().8h, \lo\().8h, prod.8h
.endm
.macro butterfly lo, hi, zetas, plain, scaled
        sqrdmulh quot.8h, \hi\().8h, \zetas\().h[\scaled]
        mul prod.8h, \hi\().8h, \zetas\().h[\plain]
        finish \lo, \hi
.endm
.macro lane_butterfly lo, hi, plain, scaled
        sqrdmulh quot.8h, \hi\().8h, \scaled\().8h
        mul prod.8h, \hi\().8h, \plain\().8h
        finish \lo, \hi
.endm
.macro reduce a
        sqdmulh quot.8h, \a\().8h, v1.h[7]
        srshr quot.8h, quot.8h, #11
        mls \a\().8h, quot.8h, v1.h[6]
.endm
        .text
        .global kyber_ntt
        .type kyber_ntt, %function
kyber_ntt:
        stp d8, d9, [sp, #-FRAME]!
        stp d10, d11, [sp, #16]
        stp d12, d13, [sp, #32]
        stp d14, d15, [sp, #48]
        str x0, [sp, #64]
        adr x1, outer_zetas
        ldp q0, q1, [x1]
        mov left, #4
        ldr q3, [x0, #0]
        ldr q30, [x0, #256]
        ldr q16, [x0, #384]
        sqrdmulh v25.8H, v30.8H, v0.H[1]
        mul v20.8H, v30.8H, v0.H[0]
        mul v19.8H, v16.8H, v0.H[0]
        ldr q26, [x0, #320]
        mls v20.8H, v25.8H, v1.H[6]
        sqrdmulh v4.8H, v16.8H, v0.H[1]
        mul v22.8H, v26.8H, v0.H[0]
        sqrdmulh v2.8H, v26.8H, v0.H[1]
        add v16.8H, v3.8H, v20.8H
        ldr q11, [x0, #64]
        mls v22.8H, v2.8H, v1.H[6]
        ldr q12, [x0, #448]
        mls v19.8H, v4.8H, v1.H[6]
        sub v21.8H, v11.8H, v22.8H
        mul v5.8H, v12.8H, v0.H[0]
        sqrdmulh v4.8H, v12.8H, v0.H[1]
        ldr q6, [x0, #128]
        add v17.8H, v11.8H, v22.8H
        sub v20.8H, v3.8H, v20.8H
        add v18.8H, v6.8H, v19.8H
        sub v6.8H, v6.8H, v19.8H
        mls v5.8H, v4.8H, v1.H[6]
        ldr q23, [x0, #192]
        mul v19.8H, v6.8H, v0.H[4]
        mul v28.8H, v18.8H, v0.H[2]
        sub v26.8H, v23.8H, v5.8H
        sqrdmulh v25.8H, v6.8H, v0.H[5]
        add v13.8H, v23.8H, v5.8H
        sqrdmulh v2.8H, v26.8H, v0.H[5]
        mul v4.8H, v26.8H, v0.H[4]
        mls v19.8H, v25.8H, v1.H[6]
        mul v8.8H, v13.8H, v0.H[2]
        sqrdmulh v11.8H, v13.8H, v0.H[3]
        mls v4.8H, v2.8H, v1.H[6]
        sub v22.8H, v20.8H, v19.8H
        sub left, left, #1
outer:
        mls v8.8H, v11.8H, v1.H[6]
        sqrdmulh v13.8H, v18.8H, v0.H[3]
        add v30.8H, v21.8H, v4.8H
        sub v12.8H, v21.8H, v4.8H
        sub v11.8H, v17.8H, v8.8H
        mls v28.8H, v13.8H, v1.H[6]
        add v6.8H, v17.8H, v8.8H
        sqrdmulh v29.8H, v11.8H, v1.H[1]
        mul v4.8H, v11.8H, v1.H[0]
        add v13.8H, v16.8H, v28.8H
        sub v25.8H, v16.8H, v28.8H
        mul v16.8H, v6.8H, v0.H[6]
        mls v4.8H, v29.8H, v1.H[6]
        sqrdmulh v8.8H, v6.8H, v0.H[7]
        sqrdmulh v10.8H, v12.8H, v1.H[5]
        mul v21.8H, v12.8H, v1.H[4]
        add v11.8H, v25.8H, v4.8H
        sub v27.8H, v25.8H, v4.8H
        sqrdmulh v2.8H, v30.8H, v1.H[3]
        mls v21.8H, v10.8H, v1.H[6]
        add v20.8H, v20.8H, v19.8H
        mul v18.8H, v30.8H, v1.H[2]
        mls v16.8H, v8.8H, v1.H[6]
        ldr q26, [x0, #336]
        mls v18.8H, v2.8H, v1.H[6]
        str q27, [x0, #192]
        add v25.8H, v13.8H, v16.8H
        str q11, [x0, #128]
        add v6.8H, v20.8H, v18.8H
        str q25, [x0], #16
        sub v16.8H, v13.8H, v16.8H
        str q6, [x0, #240]
        sub v4.8H, v22.8H, v21.8H
        str q16, [x0, #48]
        ldr q16, [x0, #256]
        str q4, [x0, #432]
        sub v15.8H, v20.8H, v18.8H
        mul v20.8H, v16.8H, v0.H[0]
        sqrdmulh v13.8H, v16.8H, v0.H[1]
        add v30.8H, v22.8H, v21.8H
        ldr q2, [x0, #384]
        mls v20.8H, v13.8H, v1.H[6]
        str q30, [x0, #368]
        mul v22.8H, v26.8H, v0.H[0]
        str q15, [x0, #304]
        sqrdmulh v4.8H, v2.8H, v0.H[1]
        ldr q11, [x0, #0]
        ldr q19, [x0, #448]
        add v16.8H, v11.8H, v20.8H
        sub v20.8H, v11.8H, v20.8H
        sqrdmulh v25.8H, v19.8H, v0.H[1]
        mul v19.8H, v19.8H, v0.H[0]
        ldr q30, [x0, #192]
        sqrdmulh v26.8H, v26.8H, v0.H[1]
        mls v19.8H, v25.8H, v1.H[6]
        ldr q25, [x0, #64]
        mls v22.8H, v26.8H, v1.H[6]
        sub v26.8H, v30.8H, v19.8H
        mul v13.8H, v2.8H, v0.H[0]
        ldr q14, [x0, #128]
        sqrdmulh v2.8H, v26.8H, v0.H[5]
        mls v13.8H, v4.8H, v1.H[6]
        sub v21.8H, v25.8H, v22.8H
        mul v4.8H, v26.8H, v0.H[4]
        add v17.8H, v25.8H, v22.8H
        add v18.8H, v14.8H, v13.8H
        sub v26.8H, v14.8H, v13.8H
        add v13.8H, v30.8H, v19.8H
        mul v19.8H, v26.8H, v0.H[4]
        sqrdmulh v26.8H, v26.8H, v0.H[5]
        mls v4.8H, v2.8H, v1.H[6]
        sqrdmulh v11.8H, v13.8H, v0.H[3]
        mul v8.8H, v13.8H, v0.H[2]
        mls v19.8H, v26.8H, v1.H[6]
        mul v28.8H, v18.8H, v0.H[2]
        sub v22.8H, v20.8H, v19.8H
        sub left, left, 1
        cbnz left, outer
        sqrdmulh v30.8H, v18.8H, v0.H[3]
        mls v8.8H, v11.8H, v1.H[6]
        sub v23.8H, v21.8H, v4.8H
        add v20.8H, v20.8H, v19.8H
        mls v28.8H, v30.8H, v1.H[6]
        add v21.8H, v21.8H, v4.8H
        sub v19.8H, v17.8H, v8.8H
        add v17.8H, v17.8H, v8.8H
        sqrdmulh v25.8H, v19.8H, v1.H[1]
        sqrdmulh v12.8H, v23.8H, v1.H[5]
        mul v8.8H, v23.8H, v1.H[4]
        sub v3.8H, v16.8H, v28.8H
        mul v5.8H, v19.8H, v1.H[0]
        add v13.8H, v16.8H, v28.8H
        mls v8.8H, v12.8H, v1.H[6]
        mul v16.8H, v17.8H, v0.H[6]
        mls v5.8H, v25.8H, v1.H[6]
        sqrdmulh v6.8H, v17.8H, v0.H[7]
        sub v23.8H, v22.8H, v8.8H
        add v22.8H, v22.8H, v8.8H
        sub v27.8H, v3.8H, v5.8H
        mls v16.8H, v6.8H, v1.H[6]
        sqrdmulh v2.8H, v21.8H, v1.H[3]
        mul v18.8H, v21.8H, v1.H[2]
        add v11.8H, v3.8H, v5.8H
        sub v30.8H, v13.8H, v16.8H
        str q27, [x0, #192]
        mls v18.8H, v2.8H, v1.H[6]
        str q11, [x0, #128]
        add v16.8H, v13.8H, v16.8H
        str q30, [x0, #64]
        add v8.8H, v20.8H, v18.8H
        str q16, [x0], #16
        sub v20.8H, v20.8H, v18.8H
        str q8, [x0, #240]
        str q20, [x0, #304]
        str q22, [x0, #368]
        str q23, [x0, #432]
        ldr x0, [sp, #64]
        adrp x1, inner_zetas
        add x1, x1, :lo12:inner_zetas
        mov left, #8
        ldr q12, [x1], #112
        ldr q2, [x0, #48]
        ldr q25, [x0, #32]
        sqrdmulh v16.8H, v2.8H, v12.H[1]
        mul v19.8H, v2.8H, v12.H[0]
        sqrdmulh v24.8H, v25.8H, v12.H[1]
        ldr q31, [x0, #16]
        mls v19.8H, v16.8H, v1.H[6]
        mul v17.8H, v25.8H, v12.H[0]
        ldr q20, [x0, #0]
        add v29.8H, v31.8H, v19.8H
        sub v9.8H, v31.8H, v19.8H
        mls v17.8H, v24.8H, v1.H[6]
        sqrdmulh v24.8H, v29.8H, v12.H[3]
        mul v21.8H, v29.8H, v12.H[2]
        sqrdmulh v16.8H, v9.8H, v12.H[5]
        mul v5.8H, v9.8H, v12.H[4]
        sub v18.8H, v20.8H, v17.8H
        mls v21.8H, v24.8H, v1.H[6]
        add v30.8H, v20.8H, v17.8H
        mls v5.8H, v16.8H, v1.H[6]
        sub v17.8H, v30.8H, v21.8H
        add v16.8H, v30.8H, v21.8H
        add v3.8H, v18.8H, v5.8H
        sub v14.8H, v18.8H, v5.8H
        trn1 v4.4S, v16.4S, v17.4S
        trn2 v17.4S, v16.4S, v17.4S
        trn1 v25.4S, v3.4S, v14.4S
        ldr q16, [x1, #-80]
        trn2 v11.2D, v4.2D, v25.2D
        ldr q20, [x1, #-96]
        trn2 v19.4S, v3.4S, v14.4S
        sqrdmulh v29.8H, v11.8H, v16.8H
        mul v21.8H, v11.8H, v20.8H
        trn2 v2.2D, v17.2D, v19.2D
        trn1 v25.2D, v4.2D, v25.2D
        sub left, left, #1
inner:
        mls v21.8H, v29.8H, v1.H[6]
        sqrdmulh v13.8H, v2.8H, v16.8H
        mul v2.8H, v2.8H, v20.8H
        ldr q30, [x1, #-48]
        trn1 v19.2D, v17.2D, v19.2D
        mls v2.8H, v13.8H, v1.H[6]
        ldr q26, [x1, #-64]
        add v5.8H, v25.8H, v21.8H
        add v20.8H, v19.8H, v2.8H
        ldr q22, [x1, #-32]
        sqrdmulh v11.8H, v20.8H, v30.8H
        mul v0.8H, v20.8H, v26.8H
        sub v2.8H, v19.8H, v2.8H
        ldr q16, [x1, #-16]
        mls v0.8H, v11.8H, v1.H[6]
        mul v30.8H, v2.8H, v22.8H
        sqrdmulh v29.8H, v2.8H, v16.8H
        sub v8.8H, v25.8H, v21.8H
        sub v17.8H, v5.8H, v0.8H
        add v16.8H, v5.8H, v0.8H
        mls v30.8H, v29.8H, v1.H[6]
        sqdmulh v2.8H, v17.8H, v1.H[7]
        sqdmulh v28.8H, v16.8H, v1.H[7]
        ldr q12, [x1], #112
        sub v19.8H, v8.8H, v30.8H
        srshr v3.8H, v28.8H, #11
        add v18.8H, v8.8H, v30.8H
        sqdmulh v31.8H, v19.8H, v1.H[7]
        mls v16.8H, v3.8H, v1.H[6]
        sqdmulh v24.8H, v18.8H, v1.H[7]
        srshr v2.8H, v2.8H, #11
        srshr v6.8H, v31.8H, #11
        ldr q31, [x0, #96]
        srshr v24.8H, v24.8H, #11
        mls v17.8H, v2.8H, v1.H[6]
        mls v19.8H, v6.8H, v1.H[6]
        mls v18.8H, v24.8H, v1.H[6]
        ldr q2, [x0, #112]
        sqrdmulh v24.8H, v31.8H, v12.H[1]
        st4 {v16.4S, v17.4S, v18.4S, v19.4S}, [x0], #64
        sqrdmulh v16.8H, v2.8H, v12.H[1]
        mul v19.8H, v2.8H, v12.H[0]
        mul v17.8H, v31.8H, v12.H[0]
        mls v19.8H, v16.8H, v1.H[6]
        ldr q14, [x0, #16]
        ldr q25, [x0, #0]
        add v16.8H, v14.8H, v19.8H
        sub v14.8H, v14.8H, v19.8H
        mls v17.8H, v24.8H, v1.H[6]
        mul v11.8H, v16.8H, v12.H[2]
        sqrdmulh v16.8H, v16.8H, v12.H[3]
        sqrdmulh v24.8H, v14.8H, v12.H[5]
        mul v4.8H, v14.8H, v12.H[4]
        sub v14.8H, v25.8H, v17.8H
        mls v11.8H, v16.8H, v1.H[6]
        add v16.8H, v25.8H, v17.8H
        mls v4.8H, v24.8H, v1.H[6]
        sub v30.8H, v16.8H, v11.8H
        add v24.8H, v16.8H, v11.8H
        add v3.8H, v14.8H, v4.8H
        trn2 v17.4S, v24.4S, v30.4S
        trn1 v4.4S, v24.4S, v30.4S
        sub v14.8H, v14.8H, v4.8H
        trn1 v25.4S, v3.4S, v14.4S
        ldr q16, [x1, #-80]
        ldr q20, [x1, #-96]
        trn2 v19.4S, v3.4S, v14.4S
        trn2 v14.2D, v4.2D, v25.2D
        trn1 v25.2D, v4.2D, v25.2D
        sqrdmulh v29.8H, v14.8H, v16.8H
        mul v21.8H, v14.8H, v20.8H
        trn2 v2.2D, v17.2D, v19.2D
        sub left, left, 1
        cbnz left, inner
        mul v30.8H, v2.8H, v20.8H
        sqrdmulh v16.8H, v2.8H, v16.8H
        mls v21.8H, v29.8H, v1.H[6]
        ldr q2, [x1, #-64]
        mls v30.8H, v16.8H, v1.H[6]
        add v16.8H, v25.8H, v21.8H
        trn1 v12.2D, v17.2D, v19.2D
        add v17.8H, v12.8H, v30.8H
        ldr q4, [x1, #-48]
        ldr q14, [x1, #-32]
        sqrdmulh v4.8H, v17.8H, v4.8H
        mul v2.8H, v17.8H, v2.8H
        sub v12.8H, v12.8H, v30.8H
        ldr q19, [x1, #-16]
        mls v2.8H, v4.8H, v1.H[6]
        mul v30.8H, v12.8H, v14.8H
        sqrdmulh v11.8H, v12.8H, v19.8H
        sub v8.8H, v25.8H, v21.8H
        sub v17.8H, v16.8H, v2.8H
        add v16.8H, v16.8H, v2.8H
        mls v30.8H, v11.8H, v1.H[6]
        sqdmulh v2.8H, v17.8H, v1.H[7]
        sqdmulh v29.8H, v16.8H, v1.H[7]
        add v18.8H, v8.8H, v30.8H
        srshr v2.8H, v2.8H, #11
        srshr v26.8H, v29.8H, #11
        sqdmulh v4.8H, v18.8H, v1.H[7]
        sub v19.8H, v8.8H, v30.8H
        mls v16.8H, v26.8H, v1.H[6]
        sqdmulh v8.8H, v19.8H, v1.H[7]
        srshr v28.8H, v4.8H, #11
        srshr v4.8H, v8.8H, #11
        mls v18.8H, v28.8H, v1.H[6]
        mls v17.8H, v2.8H, v1.H[6]
        mls v19.8H, v4.8H, v1.H[6]
        st4 {v16.4S, v17.4S, v18.4S, v19.4S}, [x0], #64
        ldp d10, d11, [sp, #16]
        ldp d12, d13, [sp, #32]
        ldp d14, d15, [sp, #48]
        ldp d8, d9, [sp], #FRAME
        ret
        .p2align 4
outer_zetas:
        .short  -1600, -15749,   -749,  -7373,    -40,   -394,   -687,  -6762
        .short    630,   6201,  -1432, -14095,    848,   8347,   3329,  20159
        .section .rodata
        .p2align 4
inner_zetas:
        .short   1062,  10453,    296,   2914,   -882,  -8682,      0,      0
        .short    289,    289,    331,    331,    -76,    -76,  -1573,  -1573
        .short   2845,   2845,   3258,   3258,   -748,   -748, -15483, -15483
        .short     17,     17,    583,    583,   1637,   1637,  -1041,  -1041
        .short    167,    167,   5739,   5739,  16113,  16113, -10247, -10247
        .short   -568,   -568,   -680,   -680,    723,    723,   1100,   1100
        .short  -5591,  -5591,  -6693,  -6693,   7117,   7117,  10828,  10828
        .short  -1410, -13879,   1339,  13180,   1476,  14529,      0,      0
        .short   1197,   1197,  -1025,  -1025,  -1052,  -1052,  -1274,  -1274
        .short  11782,  11782, -10089, -10089, -10355, -10355, -12540, -12540
        .short   1409,   1409,    -48,    -48,    756,    756,   -314,   -314
        .short  13869,  13869,   -472,   -472,   7441,   7441,  -3091,  -3091
        .short   -667,   -667,    233,    233,  -1173,  -1173,   -279,   -279
        .short  -6565,  -6565,   2293,   2293, -11546, -11546,  -2746,  -2746
        .short    193,   1900,   -283,  -2786,     56,    551,      0,      0
        .short    650,    650,  -1352,  -1352,   -816,   -816,    632,    632
        .short   6398,   6398, -13308, -13308,  -8032,  -8032,   6221,   6221
        .short  -1626,  -1626,   -540,   -540,  -1482,  -1482,   1461,   1461
        .short -16005, -16005,  -5315,  -5315, -14588, -14588,  14381,  14381
        .short   1651,   1651,  -1540,  -1540,    952,    952,   -642,   -642
        .short  16251,  16251, -15159, -15159,   9371,   9371,  -6319,  -6319
        .short    797,   7845,  -1089, -10719,   1333,  13121,      0,      0
        .short   -464,   -464,     33,     33,   1320,   1320,  -1414,  -1414
        .short  -4567,  -4567,    325,    325,  12993,  12993, -13918, -13918
        .short    939,    939,   -892,   -892,    733,    733,    268,    268
        .short   9243,   9243,  -8780,  -8780,   7215,   7215,   2638,   2638
        .short  -1021,  -1021,   -941,   -941,   -992,   -992,    641,    641
        .short -10050, -10050,  -9262,  -9262,  -9764,  -9764,   6309,   6309
        .short   -543,  -5345,   1426,  14036,  -1235, -12156,      0,      0
        .short  -1010,  -1010,   1435,   1435,    807,    807,    452,    452
        .short  -9942,  -9942,  14125,  14125,   7943,   7943,   4449,   4449
        .short   1584,   1584,  -1292,  -1292,    375,    375,  -1239,  -1239
        .short  15592,  15592, -12717, -12717,   3691,   3691, -12196, -12196
        .short  -1031,  -1031,   -109,   -109,   -780,   -780,   1645,   1645
        .short -10148, -10148,  -1073,  -1073,  -7678,  -7678,  16192,  16192
        .short    -69,   -679,    535,   5266,   -447,  -4400,      0,      0
        .short   1438,   1438,   -461,   -461,   1534,   1534,   -927,   -927
        .short  14155,  14155,  -4538,  -4538,  15099,  15099,  -9125,  -9125
        .short   1063,   1063,   -556,   -556,  -1230,  -1230,   -863,   -863
        .short  10463,  10463,  -5473,  -5473, -12107, -12107,  -8495,  -8495
        .short    319,    319,    757,    757,    561,    561,   -735,   -735
        .short   3140,   3140,   7451,   7451,   5522,   5522,  -7235,  -7235
        .short    569,   5601,   -936,  -9213,   -450,  -4429,      0,      0
        .short   -682,   -682,   -712,   -712,   1481,   1481,    648,    648
        .short  -6713,  -6713,  -7008,  -7008,  14578,  14578,   6378,   6378
        .short   -525,   -525,    403,    403,   1143,   1143,   -554,   -554
        .short  -5168,  -5168,   3967,   3967,  11251,  11251,  -5453,  -5453
        .short   1092,   1092,   1026,   1026,  -1179,  -1179,    886,    886
        .short  10749,  10749,  10099,  10099, -11605, -11605,   8721,   8721
        .short  -1583, -15582,  -1355, -13338,    821,   8081,      0,      0
        .short   -855,   -855,   -219,   -219,   1227,   1227,    910,    910
        .short  -8416,  -8416,  -2156,  -2156,  12078,  12078,   8957,   8957
        .short  -1607,  -1607,  -1455,  -1455,  -1219,  -1219,    885,    885
        .short -15818, -15818, -14322, -14322, -11999, -11999,   8711,   8711
        .short   1212,   1212,   1029,   1029,   -394,   -394,  -1175,  -1175
        .short  11930,  11930,  10129,  10129,  -3878,  -3878, -11566, -11566
