// RUN: %check-on-both-vendors
// The largest of 0, 1*1, 2*2, 3*3 and 4*4. The kind takes the place of every addition, as in MLIR's outer-product lowering.
// CHECK: 16
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i0 = arith.constant 0 : i32
  %a = gpu.alloc host_shared () : memref<4xi32>
  %a_init = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  vector.store %a_init, %a[%c0] : memref<4xi32>, vector<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %v = vector.load %a[%c0] : memref<4xi32>, vector<4xi32>
    %r = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
        iterator_types = ["reduction"], kind = #vector.kind<maxsi>} %v, %v, %i0 : vector<4xi32>, vector<4xi32> into i32
    vector.print %r : i32
    gpu.terminator
  }
  return
}
