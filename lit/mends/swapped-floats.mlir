// Each thread doubles its own element atomically.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: ( 3, -4 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf32>
  %x_values = arith.constant dense<[1.5, -2.0]> : vector<2xf32>
  vector.store %x_values, %xs[%c0] : memref<2xf32>, vector<2xf32>
  %results = gpu.alloc host_shared () : memref<2xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xf32>
    %old = memref.generic_atomic_rmw %xs[%tx] : memref<2xf32> {
    ^bb0(%current: f32):
      %doubled = arith.addf %current, %current : f32
      memref.atomic_yield %doubled : f32
    }
    %result = memref.load %xs[%tx] : memref<2xf32>
    memref.store %result, %results[%tx] : memref<2xf32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xf32>, vector<2xf32>
  vector.print %all : vector<2xf32>
  return
}
