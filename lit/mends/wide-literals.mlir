// A number is clamped between 4 and 10. The lower half of the f64 10 is all zeros.
// RUN: %check-mend run --device=sim:gfx950
// CHECK: ( 7, 7 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf64>
  %x_values = arith.constant dense<[7.0, 7.0]> : vector<2xf64>
  vector.store %x_values, %xs[%c0] : memref<2xf64>, vector<2xf64>
  %results = gpu.alloc host_shared () : memref<2xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xf64>
    %same = gpu.subgroup_broadcast %x, first_active_lane : f64
    %least = arith.constant 4.0 : f64
    %most = arith.constant 10.0 : f64
    %raised = arith.maximumf %same, %least : f64
    %result = arith.minimumf %raised, %most : f64
    memref.store %result, %results[%tx] : memref<2xf64>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xf64>, vector<2xf64>
  vector.print %all : vector<2xf64>
  return
}
