// Twice the least f32 has the bits 2, and a sum of ordinary numbers is 3.0.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: ( 2, 1077936128 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf32>
  %x_values = arith.constant dense<[0x00000001, 1.5]> : vector<2xf32>
  vector.store %x_values, %xs[%c0] : memref<2xf32>, vector<2xf32>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xf32>
    %before = memref.atomic_rmw addf %x, %xs[%tx] : (f32, memref<2xf32>) -> f32
    %sum = memref.load %xs[%tx] : memref<2xf32>
    %result = arith.bitcast %sum : f32 to i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
