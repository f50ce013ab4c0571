// The lowerings are the same on the host, where their numbers can be checked.
// RUN: gpu-opt %s --emit=host-object -O0 -o %t.o && %run-host | FileCheck %s --match-full-lines
// RUN: gpu-opt %s --gpu-lower-vectors --gpu-expand-atomics | FileCheck %s --check-prefix=IR --implicit-check-not=vector.contract
// IR: vector.load {{.*}} vector<2xf16>
// IR: memref.generic_atomic_rmw

memref.global "private" @matrix : memref<2x3xf16> = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]>

func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = memref.get_global @matrix : memref<2x3xf16>
  %a = vector.load %m[%c0, %c1] : memref<2x3xf16>, vector<2x2xf16>
  %mask = vector.create_mask %c2, %c1 : vector<2x2xi1>
  %b = vector.maskedload %m[%c0, %c0], %mask, %a : memref<2x3xf16>, vector<2x2xi1>, vector<2x2xf16> into vector<2x2xf16>
  %half = arith.constant dense<0.5> : vector<2x2xf32>
  // [[2, 3], [5, 6]] * [[1, 3], [4, 6]] + 0.5
  // CHECK: ( ( 14.5, 24.5 ), ( 29.5, 51.5 ) )
  %product = vector.contract {
    indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } %a, %b, %half : vector<2x2xf16>, vector<2x2xf16> into vector<2x2xf32>
  vector.print %product : vector<2x2xf32>

  // CHECK-NEXT: 29.5
  // CHECK-NEXT: 88.5
  %out = memref.alloca() : memref<2x2xf32>
  vector.store %product, %out[%c0, %c0] : memref<2x2xf32>, vector<2x2xf32>
  %three = arith.constant 3.0 : f32
  %old = memref.atomic_rmw mulf %three, %out[%c1, %c0] : (f32, memref<2x2xf32>) -> f32
  %new = memref.load %out[%c1, %c0] : memref<2x2xf32>
  vector.print %old : f32
  vector.print %new : f32
  %status = arith.constant 0 : i32
  return %status : i32
}
