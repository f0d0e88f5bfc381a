// expect: valid
#blocked = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [64], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @vector_add(%arg0: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %arg1: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %arg2: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %arg3: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %c1024_i32 = arith.constant 1024 : i32
    %cst = arith.constant dense<512> : tensor<512xi32, #blocked>
    %cst_0 = arith.constant dense<0> : tensor<512xi32, #blocked>
    %c2_i32 = arith.constant 2 : i32
    %c1_i32 = arith.constant 1 : i32
    %c-1_i32 = arith.constant -1 : i32
    %c0_i32 = arith.constant 0 : i32
    %c512_i32 = arith.constant 512 : i32
    %0 = tt.make_range {end = 512 : i32, start = 0 : i32} : tensor<512xi32, #blocked>
    %1 = tt.splat %arg2 : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>, #blocked>
    %2 = tt.splat %arg0 : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>, #blocked>
    %3 = tt.splat %arg3 : i32 -> tensor<512xi32, #blocked>
    %4 = tt.splat %arg1 : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>, #blocked>
    %5 = arith.cmpi sgt, %arg3, %c0_i32 : i32
    %6 = arith.addi %cst_0, %0 : tensor<512xi32, #blocked>
    %7 = tt.addptr %2, %6 : tensor<512x!tt.ptr<f32>, #blocked>, tensor<512xi32, #blocked>
    %8 = arith.cmpi slt, %6, %3 : tensor<512xi32, #blocked>
    %9 = tt.splat %5 : i1 -> tensor<512xi1, #blocked>
    %10 = arith.andi %9, %8 : tensor<512xi1, #blocked>
    %11 = tt.load %7, %10 {amd.pipeliner_part = "prologue"} : tensor<512x!tt.ptr<f32>, #blocked>
    %12 = tt.addptr %4, %6 : tensor<512x!tt.ptr<f32>, #blocked>, tensor<512xi32, #blocked>
    %13 = tt.splat %5 : i1 -> tensor<512xi1, #blocked>
    %14 = arith.andi %13, %8 : tensor<512xi1, #blocked>
    %15 = tt.load %12, %14 {amd.pipeliner_part = "prologue"} : tensor<512x!tt.ptr<f32>, #blocked>
    %16 = arith.cmpi sgt, %arg3, %c512_i32 : i32
    %17 = arith.addi %cst, %0 : tensor<512xi32, #blocked>
    %18 = tt.addptr %2, %17 : tensor<512x!tt.ptr<f32>, #blocked>, tensor<512xi32, #blocked>
    %19 = arith.cmpi slt, %17, %3 : tensor<512xi32, #blocked>
    %20 = tt.splat %16 : i1 -> tensor<512xi1, #blocked>
    %21 = arith.andi %20, %19 : tensor<512xi1, #blocked>
    %22 = tt.load %18, %21 {amd.pipeliner_part = "prologue"} : tensor<512x!tt.ptr<f32>, #blocked>
    %23 = tt.addptr %4, %17 : tensor<512x!tt.ptr<f32>, #blocked>, tensor<512xi32, #blocked>
    %24 = tt.splat %16 : i1 -> tensor<512xi1, #blocked>
    %25 = arith.andi %24, %19 : tensor<512xi1, #blocked>
    %26 = tt.load %23, %25 {amd.pipeliner_part = "prologue"} : tensor<512x!tt.ptr<f32>, #blocked>
    %27 = arith.subi %arg3, %c1024_i32 : i32
    %28:9 = scf.for %arg4 = %c0_i32 to %27 step %c512_i32 iter_args(%arg5 = %c-1_i32, %arg6 = %6, %arg7 = %17, %arg8 = %11, %arg9 = %22, %arg10 = %15, %arg11 = %26, %arg12 = %8, %arg13 = %19) -> (i32, tensor<512xi32, #blocked>, tensor<512xi32, #blocked>, tensor<512xf32, #blocked>, tensor<512xf32, #blocked>, tensor<512xf32, #blocked>, tensor<512xf32, #blocked>, tensor<512xi1, #blocked>, tensor<512xi1, #blocked>)  : i32 {
      %49 = arith.addi %arg5, %c1_i32 : i32
      %50 = arith.cmpi slt, %49, %c2_i32 : i32
      %51 = arith.select %50, %49, %c0_i32 : i32
      %52 = arith.addi %arg4, %c1024_i32 : i32
      %53 = tt.splat %52 : i32 -> tensor<512xi32, #blocked>
      %54 = arith.addi %53, %0 : tensor<512xi32, #blocked>
      %55 = tt.addptr %1, %arg6 : tensor<512x!tt.ptr<f32>, #blocked>, tensor<512xi32, #blocked>
      %56 = tt.addptr %2, %54 : tensor<512x!tt.ptr<f32>, #blocked>, tensor<512xi32, #blocked>
      %57 = arith.cmpi slt, %54, %3 : tensor<512xi32, #blocked>
      %58 = tt.load %56, %57 : tensor<512x!tt.ptr<f32>, #blocked>
      %59 = tt.addptr %4, %54 : tensor<512x!tt.ptr<f32>, #blocked>, tensor<512xi32, #blocked>
      %60 = tt.load %59, %57 : tensor<512x!tt.ptr<f32>, #blocked>
      %61 = arith.addf %arg8, %arg10 : tensor<512xf32, #blocked>
      tt.store %55, %61, %arg12 : tensor<512x!tt.ptr<f32>, #blocked>
      scf.yield %51, %arg7, %54, %arg9, %58, %arg11, %60, %arg13, %57 : i32, tensor<512xi32, #blocked>, tensor<512xi32, #blocked>, tensor<512xf32, #blocked>, tensor<512xf32, #blocked>, tensor<512xf32, #blocked>, tensor<512xf32, #blocked>, tensor<512xi1, #blocked>, tensor<512xi1, #blocked>
    } {tt.num_stages = 3 : i32}
    %29 = arith.addi %arg3, %c512_i32 : i32
    %30 = arith.addi %29, %c-1_i32 : i32
    %31 = arith.divsi %30, %c512_i32 : i32
    %32 = arith.cmpi sge, %31, %c1_i32 : i32
    %33 = arith.cmpi sge, %31, %c2_i32 : i32
    %34 = arith.addi %28#0, %c1_i32 : i32
    %35 = arith.cmpi slt, %34, %c2_i32 : i32
    %36 = arith.select %35, %34, %c0_i32 : i32
    %37 = tt.addptr %1, %28#1 : tensor<512x!tt.ptr<f32>, #blocked>, tensor<512xi32, #blocked>
    %38 = arith.addf %28#3, %28#5 : tensor<512xf32, #blocked>
    %39 = tt.splat %32 : i1 -> tensor<512xi1, #blocked>
    %40 = arith.andi %39, %28#7 : tensor<512xi1, #blocked>
    tt.store %37, %38, %40 : tensor<512x!tt.ptr<f32>, #blocked>
    %41 = arith.select %32, %36, %28#0 : i32
    %42 = arith.addi %41, %c1_i32 : i32
    %43 = arith.cmpi slt, %42, %c2_i32 : i32
    %44 = arith.select %43, %42, %c0_i32 : i32
    %45 = tt.addptr %1, %28#2 : tensor<512x!tt.ptr<f32>, #blocked>, tensor<512xi32, #blocked>
    %46 = arith.addf %28#4, %28#6 : tensor<512xf32, #blocked>
    %47 = tt.splat %33 : i1 -> tensor<512xi1, #blocked>
    %48 = arith.andi %47, %28#8 : tensor<512xi1, #blocked>
    tt.store %45, %46, %48 : tensor<512x!tt.ptr<f32>, #blocked>
    tt.return
  }
}
