// With three subgroups, the second lane has only a part of the sum. 0 + 1 + … + 95 is 4560.
// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-on-both-vendors
// CHECK: ( 4560, 4560 )
func.func @main() {
  %c1 = arith.constant 1 : index
  %c94 = arith.constant 94 : index
  %c96 = arith.constant 96 : index
  %out = gpu.alloc host_shared () : memref<96xi32>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c96, %sy = %c1, %sz = %c1) {
    %own = arith.index_cast %t : index to i32
    %sum = gpu.all_reduce add %own uniform {} : (i32) -> i32
    memref.store %sum, %out[%t] : memref<96xi32>
    gpu.terminator
  }
  %shown = vector.load %out[%c94] : memref<96xi32>, vector<2xi32>
  vector.print %shown : vector<2xi32>
  return
}
