// Two tiles arrive by TMA, swizzled, and `wgmma` multiplies them. The host's own loops are the reference.
// RUN: gpu-opt run %s --device=sim:sm_90a | FileCheck %s --match-full-lines
// CHECK: 4096

// RUN: sed '/ waits for the tiles$/s/.*//' %s | not gpu-opt run --device=sim:sm_90a 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: error: missing wait

!tile = memref<64x64xf16, #gpu.address_space<workgroup>>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!operand = !nvgpu.warpgroup.descriptor<tensor = !tile>
!sums = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>

// Small whole numbers with no pattern along rows or columns.
func.func @scramble(%seed: index) -> memref<64x64xf16> {
  %matrix = gpu.alloc host_shared () : memref<64x64xf16>
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 64 {
      %mixed = affine.apply affine_map<(i, j)[s] -> ((i * 131 + j * 977 + s) mod 251 mod 9 - 4)>(%i, %j)[%seed]
      %integer = arith.index_cast %mixed : index to i32
      %value = arith.sitofp %integer : i32 to f16
      affine.store %value, %matrix[%i, %j] : memref<64x64xf16>
    }
  }
  return %matrix : memref<64x64xf16>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %a = func.call @scramble(%c1) : (index) -> memref<64x64xf16>
  %b = func.call @scramble(%c64) : (index) -> memref<64x64xf16>
  %d = gpu.alloc host_shared () : memref<64x64xf32>
  %any_a = memref.cast %a : memref<64x64xf16> to memref<*xf16>
  %any_b = memref.cast %b : memref<64x64xf16> to memref<*xf16>
  %map_a = nvgpu.tma.create.descriptor %any_a box[%c64, %c64] : memref<*xf16> -> !map
  %map_b = nvgpu.tma.create.descriptor %any_b box[%c64, %c64] : memref<*xf16> -> !map
  %size = arith.constant 16384 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) dynamic_shared_memory_size %size {
    %c8192 = arith.constant 8192 : index
    %c16384 = arith.constant 16384 : index
    %bytes = gpu.dynamic_shared_memory : !bytes
    %left = memref.view %bytes[%c0][] : !bytes to !tile
    %right = memref.view %bytes[%c8192][] : !bytes to !tile
    %arrived = nvgpu.mbarrier.create -> !barrier
    %leads = arith.cmpi eq, %t, %c0 : index
    scf.if %leads {
      nvgpu.mbarrier.init %arrived[%c0], %c1 : !barrier
      nvgpu.mbarrier.arrive.expect_tx %arrived[%c0], %c16384 : !barrier
      nvgpu.tma.async.load %map_a[%c0, %c0], %arrived[%c0] to %left : !map, !barrier -> !tile
      nvgpu.tma.async.load %map_b[%c0, %c0], %arrived[%c0] to %right : !map, !barrier -> !tile
    }
    gpu.barrier
    %even = arith.constant false
    nvgpu.mbarrier.try_wait.parity %arrived[%c0], %even, %c16384 : !barrier // waits for the tiles
    %x = nvgpu.warpgroup.generate.descriptor %left, %map_a : !tile, !map -> !operand
    %y = nvgpu.warpgroup.generate.descriptor %right, %map_b : !tile, !map -> !operand
    %zeros = nvgpu.warpgroup.mma.init.accumulator -> !sums
    %sums = nvgpu.warpgroup.mma %x, %y, %zeros {transposeB} : !operand, !operand, !sums -> !sums
    nvvm.wgmma.wait.group.sync.aligned 0 // waits for the product
    // RUN: sed '/ waits for the product$/s/.*//' %s | not gpu-opt run --device=sim:sm_90a 2>&1 | FileCheck %s --check-prefix=EARLY
    nvgpu.warpgroup.mma.store %sums, %d : !sums to memref<64x64xf32>
    gpu.terminator
  }

  %expected = memref.alloc() : memref<64x64xf32>
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%expected : memref<64x64xf32>)
  linalg.matmul ins(%a, %b : memref<64x64xf16>, memref<64x64xf16>) outs(%expected : memref<64x64xf32>)
  %right = affine.parallel (%i, %j) = (0, 0) to (64, 64) reduce ("addi") -> i32 {
    %got = affine.load %d[%i, %j] : memref<64x64xf32>
    %wanted = affine.load %expected[%i, %j] : memref<64x64xf32>
    %is_same = arith.cmpf oeq, %got, %wanted : f32
    %count = arith.extui %is_same : i1 to i32
    affine.yield %count : i32
  }
  vector.print %right : i32
  return
}
