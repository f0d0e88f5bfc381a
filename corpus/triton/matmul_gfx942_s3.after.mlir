// expect: valid
#blocked = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [16, 4], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked2 = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 2], instrShape = [32, 32, 8], isTransposed = true}>
#shared = #ttg.swizzled_shared<{vec = 4, perPhase = 2, maxPhase = 8, order = [1, 0]}>
#shared1 = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @matmul(%arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg1: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg2: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %arg3: i32, %arg4: i32 {tt.divisibility = 16 : i32}, %arg5: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %c2_i32 = arith.constant 2 : i32
    %c-1_i32 = arith.constant -1 : i32
    %cst = arith.constant dense<64> : tensor<64x1xi32, #blocked>
    %cst_0 = arith.constant dense<32> : tensor<64x32xi32, #blocked1>
    %c32_i32 = arith.constant 32 : i32
    %c0_i32 = arith.constant 0 : i32
    %c1_i32 = arith.constant 1 : i32
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<64x64xf32, #mma>
    %0 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %1 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %2 = tt.expand_dims %0 {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<64x1xi32, #blocked1>
    %3 = tt.expand_dims %1 {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<64x1xi32, #blocked>
    %4 = tt.splat %arg4 : i32 -> tensor<64x1xi32, #blocked1>
    %5 = arith.muli %2, %4 : tensor<64x1xi32, #blocked1>
    %6 = tt.splat %arg0 : !tt.ptr<f16> -> tensor<64x1x!tt.ptr<f16>, #blocked1>
    %7 = tt.addptr %6, %5 : tensor<64x1x!tt.ptr<f16>, #blocked1>, tensor<64x1xi32, #blocked1>
    %8 = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %9 = tt.expand_dims %8 {axis = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x32xi32, #blocked1>
    %10 = tt.broadcast %7 : tensor<64x1x!tt.ptr<f16>, #blocked1> -> tensor<64x32x!tt.ptr<f16>, #blocked1>
    %11 = tt.broadcast %9 : tensor<1x32xi32, #blocked1> -> tensor<64x32xi32, #blocked1>
    %12 = tt.addptr %10, %11 : tensor<64x32x!tt.ptr<f16>, #blocked1>, tensor<64x32xi32, #blocked1>
    %13 = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked2}>>
    %14 = tt.expand_dims %13 {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked2}>> -> tensor<32x1xi32, #blocked2>
    %15 = tt.splat %arg5 : i32 -> tensor<32x1xi32, #blocked2>
    %16 = arith.muli %14, %15 : tensor<32x1xi32, #blocked2>
    %17 = tt.splat %arg1 : !tt.ptr<f16> -> tensor<32x1x!tt.ptr<f16>, #blocked2>
    %18 = tt.addptr %17, %16 : tensor<32x1x!tt.ptr<f16>, #blocked2>, tensor<32x1xi32, #blocked2>
    %19 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked2}>>
    %20 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %21 = tt.expand_dims %19 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked2}>> -> tensor<1x64xi32, #blocked2>
    %22 = tt.expand_dims %20 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
    %23 = tt.broadcast %18 : tensor<32x1x!tt.ptr<f16>, #blocked2> -> tensor<32x64x!tt.ptr<f16>, #blocked2>
    %24 = tt.broadcast %21 : tensor<1x64xi32, #blocked2> -> tensor<32x64xi32, #blocked2>
    %25 = tt.addptr %23, %24 : tensor<32x64x!tt.ptr<f16>, #blocked2>, tensor<32x64xi32, #blocked2>
    %26 = arith.muli %arg5, %c32_i32 : i32
    %27 = tt.splat %26 : i32 -> tensor<32x64xi32, #blocked2>
    %28 = ttg.local_alloc : () -> !ttg.memdesc<2x64x32xf16, #shared, #smem, mutable>
    %29 = ttg.local_alloc : () -> !ttg.memdesc<2x32x64xf16, #shared1, #smem, mutable>
    %30 = arith.cmpi sgt, %arg3, %c0_i32 : i32
    %31 = tt.splat %30 : i1 -> tensor<64x32xi1, #blocked1>
    %32 = tt.load %12, %31 {amd.pipeliner_part = "prologue"} : tensor<64x32x!tt.ptr<f16>, #blocked1>
    %33 = tt.splat %30 : i1 -> tensor<64x32xi1, #blocked1>
    %34 = tt.load %12, %33 {amd.pipeliner_part = "prologue"} : tensor<64x32x!tt.ptr<f16>, #blocked1>
    %35 = tt.splat %30 : i1 -> tensor<32x64xi1, #blocked2>
    %36 = tt.load %25, %35 {amd.pipeliner_part = "prologue"} : tensor<32x64x!tt.ptr<f16>, #blocked2>
    %37 = tt.splat %30 : i1 -> tensor<32x64xi1, #blocked2>
    %38 = tt.load %25, %37 {amd.pipeliner_part = "prologue"} : tensor<32x64x!tt.ptr<f16>, #blocked2>
    %39 = arith.cmpi slt, %c0_i32, %c2_i32 : i32
    %40 = arith.select %39, %c0_i32, %c0_i32 : i32
    %41 = ttg.memdesc_index %28[%40] : !ttg.memdesc<2x64x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
    ttg.local_store %32, %41 : tensor<64x32xf16, #blocked1> -> !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
    %42 = ttg.memdesc_index %29[%40] : !ttg.memdesc<2x32x64xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x64xf16, #shared1, #smem, mutable>
    ttg.local_store %36, %42 : tensor<32x64xf16, #blocked2> -> !ttg.memdesc<32x64xf16, #shared1, #smem, mutable>
    %43 = arith.cmpi sgt, %arg3, %c1_i32 : i32
    %44 = tt.addptr %12, %cst_0 : tensor<64x32x!tt.ptr<f16>, #blocked1>, tensor<64x32xi32, #blocked1>
    %45 = tt.addptr %25, %27 : tensor<32x64x!tt.ptr<f16>, #blocked2>, tensor<32x64xi32, #blocked2>
    %46 = tt.splat %43 : i1 -> tensor<64x32xi1, #blocked1>
    %47 = tt.load %44, %46 {amd.pipeliner_part = "prologue"} : tensor<64x32x!tt.ptr<f16>, #blocked1>
    %48 = tt.splat %43 : i1 -> tensor<64x32xi1, #blocked1>
    %49 = tt.load %44, %48 {amd.pipeliner_part = "prologue"} : tensor<64x32x!tt.ptr<f16>, #blocked1>
    %50 = tt.splat %43 : i1 -> tensor<32x64xi1, #blocked2>
    %51 = tt.load %45, %50 {amd.pipeliner_part = "prologue"} : tensor<32x64x!tt.ptr<f16>, #blocked2>
    %52 = tt.splat %43 : i1 -> tensor<32x64xi1, #blocked2>
    %53 = tt.load %45, %52 {amd.pipeliner_part = "prologue"} : tensor<32x64x!tt.ptr<f16>, #blocked2>
    %54 = arith.addi %40, %c1_i32 : i32
    %55 = arith.cmpi slt, %54, %c2_i32 : i32
    %56 = arith.select %55, %54, %c0_i32 : i32
    %57 = ttg.memdesc_index %28[%56] : !ttg.memdesc<2x64x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
    ttg.local_store %47, %57 : tensor<64x32xf16, #blocked1> -> !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
    %58 = ttg.memdesc_index %29[%56] : !ttg.memdesc<2x32x64xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x64xf16, #shared1, #smem, mutable>
    ttg.local_store %51, %58 : tensor<32x64xf16, #blocked2> -> !ttg.memdesc<32x64xf16, #shared1, #smem, mutable>
    %59 = arith.subi %arg3, %c2_i32 : i32
    %60:8 = scf.for %arg6 = %c0_i32 to %59 step %c1_i32 iter_args(%arg7 = %cst_1, %arg8 = %44, %arg9 = %45, %arg10 = %56, %arg11 = %41, %arg12 = %57, %arg13 = %42, %arg14 = %58) -> (tensor<64x64xf32, #mma>, tensor<64x32x!tt.ptr<f16>, #blocked1>, tensor<32x64x!tt.ptr<f16>, #blocked2>, i32, !ttg.memdesc<64x32xf16, #shared, #smem, mutable>, !ttg.memdesc<64x32xf16, #shared, #smem, mutable>, !ttg.memdesc<32x64xf16, #shared1, #smem, mutable>, !ttg.memdesc<32x64xf16, #shared1, #smem, mutable>)  : i32 {
      %86 = tt.addptr %arg8, %cst_0 : tensor<64x32x!tt.ptr<f16>, #blocked1>, tensor<64x32xi32, #blocked1>
      %87 = tt.addptr %arg9, %27 : tensor<32x64x!tt.ptr<f16>, #blocked2>, tensor<32x64xi32, #blocked2>
      %88 = tt.load %86 : tensor<64x32x!tt.ptr<f16>, #blocked1>
      %89 = ttg.local_load %arg11 : !ttg.memdesc<64x32xf16, #shared, #smem, mutable> -> tensor<64x32xf16, #blocked1>
      %90 = tt.load %87 : tensor<32x64x!tt.ptr<f16>, #blocked2>
      %91 = ttg.local_load %arg13 : !ttg.memdesc<32x64xf16, #shared1, #smem, mutable> -> tensor<32x64xf16, #blocked2>
      %92 = ttg.convert_layout %89 : tensor<64x32xf16, #blocked1> -> tensor<64x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
      %93 = ttg.convert_layout %91 : tensor<32x64xf16, #blocked2> -> tensor<32x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
      %94 = tt.dot %92, %93, %arg7, inputPrecision = tf32 : tensor<64x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<32x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<64x64xf32, #mma>
      %95 = arith.addi %arg10, %c1_i32 : i32
      %96 = arith.cmpi slt, %95, %c2_i32 : i32
      %97 = arith.select %96, %95, %c0_i32 : i32
      %98 = ttg.memdesc_index %28[%97] : !ttg.memdesc<2x64x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
      ttg.local_store %88, %98 : tensor<64x32xf16, #blocked1> -> !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
      %99 = ttg.memdesc_index %29[%97] : !ttg.memdesc<2x32x64xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x64xf16, #shared1, #smem, mutable>
      ttg.local_store %90, %99 : tensor<32x64xf16, #blocked2> -> !ttg.memdesc<32x64xf16, #shared1, #smem, mutable>
      scf.yield %94, %86, %87, %97, %arg12, %98, %arg14, %99 : tensor<64x64xf32, #mma>, tensor<64x32x!tt.ptr<f16>, #blocked1>, tensor<32x64x!tt.ptr<f16>, #blocked2>, i32, !ttg.memdesc<64x32xf16, #shared, #smem, mutable>, !ttg.memdesc<64x32xf16, #shared, #smem, mutable>, !ttg.memdesc<32x64xf16, #shared1, #smem, mutable>, !ttg.memdesc<32x64xf16, #shared1, #smem, mutable>
    }
    %61 = arith.addi %arg3, %c1_i32 : i32
    %62 = arith.addi %61, %c-1_i32 : i32
    %63 = arith.cmpi sge, %62, %c1_i32 : i32
    %64 = arith.cmpi sge, %62, %c2_i32 : i32
    %65 = tt.addptr %60#1, %cst_0 : tensor<64x32x!tt.ptr<f16>, #blocked1>, tensor<64x32xi32, #blocked1>
    %66 = tt.addptr %60#2, %27 : tensor<32x64x!tt.ptr<f16>, #blocked2>, tensor<32x64xi32, #blocked2>
    %67 = ttg.local_load %60#4 : !ttg.memdesc<64x32xf16, #shared, #smem, mutable> -> tensor<64x32xf16, #blocked1>
    %68 = ttg.local_load %60#6 : !ttg.memdesc<32x64xf16, #shared1, #smem, mutable> -> tensor<32x64xf16, #blocked2>
    %69 = ttg.convert_layout %67 : tensor<64x32xf16, #blocked1> -> tensor<64x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %70 = ttg.convert_layout %68 : tensor<32x64xf16, #blocked2> -> tensor<32x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %71 = scf.if %63 -> (tensor<64x64xf32, #mma>) {
      %86 = tt.dot %69, %70, %60#0, inputPrecision = tf32 : tensor<64x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<32x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<64x64xf32, #mma>
      scf.yield %86 : tensor<64x64xf32, #mma>
    } else {
      scf.yield %60#0 : tensor<64x64xf32, #mma>
    }
    %72 = arith.select %63, %71, %60#0 : tensor<64x64xf32, #mma>
    %73 = ttg.local_load %60#5 : !ttg.memdesc<64x32xf16, #shared, #smem, mutable> -> tensor<64x32xf16, #blocked1>
    %74 = ttg.local_load %60#7 : !ttg.memdesc<32x64xf16, #shared1, #smem, mutable> -> tensor<32x64xf16, #blocked2>
    %75 = ttg.convert_layout %73 : tensor<64x32xf16, #blocked1> -> tensor<64x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %76 = ttg.convert_layout %74 : tensor<32x64xf16, #blocked2> -> tensor<32x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %77 = scf.if %64 -> (tensor<64x64xf32, #mma>) {
      %86 = tt.dot %75, %76, %72, inputPrecision = tf32 : tensor<64x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<32x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<64x64xf32, #mma>
      scf.yield %86 : tensor<64x64xf32, #mma>
    } else {
      scf.yield %72 : tensor<64x64xf32, #mma>
    }
    %78 = arith.select %64, %77, %72 : tensor<64x64xf32, #mma>
    ttg.local_dealloc %29 : !ttg.memdesc<2x32x64xf16, #shared1, #smem, mutable>
    ttg.local_dealloc %28 : !ttg.memdesc<2x64x32xf16, #shared, #smem, mutable>
    %79 = arith.muli %3, %cst : tensor<64x1xi32, #blocked>
    %80 = tt.splat %arg2 : !tt.ptr<f32> -> tensor<64x1x!tt.ptr<f32>, #blocked>
    %81 = tt.addptr %80, %79 : tensor<64x1x!tt.ptr<f32>, #blocked>, tensor<64x1xi32, #blocked>
    %82 = tt.broadcast %81 : tensor<64x1x!tt.ptr<f32>, #blocked> -> tensor<64x64x!tt.ptr<f32>, #blocked>
    %83 = tt.broadcast %22 : tensor<1x64xi32, #blocked> -> tensor<64x64xi32, #blocked>
    %84 = tt.addptr %82, %83 : tensor<64x64x!tt.ptr<f32>, #blocked>, tensor<64x64xi32, #blocked>
    %85 = ttg.convert_layout %84 : tensor<64x64x!tt.ptr<f32>, #blocked> -> tensor<64x64x!tt.ptr<f32>, #mma>
    tt.store %85, %78 : tensor<64x64x!tt.ptr<f32>, #mma>
    tt.return
  }
}
