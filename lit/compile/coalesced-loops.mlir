// A loop that is mapped as upstream maps it has neighbouring threads on neighbouring elements, tiled or not.
// RUN: gpu-opt %s --gpu-map-parallel-loops -o %t.blocks.mlir
// RUN: gpu-opt %s --scf-parallel-loop-tiling=parallel-loop-tile-sizes=16,16 --gpu-map-parallel-loops -o %t.tiled.mlir
// RUN: gpu-opt run %t.blocks.mlir --device=sim:sm_80 --stats 2>&1 | FileCheck %s
// RUN: gpu-opt run %t.tiled.mlir --device=sim:gfx942 --stats 2>&1 | FileCheck %s
// RUN: gpu-opt %t.tiled.mlir --target=sm_80 --emit=asm | grep 'ntid 16, 16, 1'
// CHECK: 4095
// CHECK: blocks 16
// CHECK: transactions 512, where 512 is the least possible
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %numbers = gpu.alloc host_shared () : memref<64x64xi32>
  scf.parallel (%i, %j) = (%c0, %c0) to (%c64, %c64) step (%c1, %c1) {
    %position = affine.apply affine_map<(i, j) -> (i * 64 + j)>(%i, %j)
    %number = arith.index_cast %position : index to i32
    memref.store %number, %numbers[%i, %j] : memref<64x64xi32>
  }
  %last = memref.load %numbers[%c63, %c63] : memref<64x64xi32>
  vector.print %last : i32
  return
}
