// An odd power of -1 is -1, and an even one is 1.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: ( -1, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf32>
  %x_values = arith.constant dense<[-1.0, -1.0]> : vector<2xf32>
  vector.store %x_values, %xs[%c0] : memref<2xf32>, vector<2xf32>
  %ns = gpu.alloc host_shared () : memref<2xi64>
  %n_values = arith.constant dense<[1099511627777, 1099511627776]> : vector<2xi64>
  vector.store %n_values, %ns[%c0] : memref<2xi64>, vector<2xi64>
  %results = gpu.alloc host_shared () : memref<2xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xf32>
    %n = memref.load %ns[%tx] : memref<2xi64>
    %result = math.fpowi %x, %n : f32, i64
    memref.store %result, %results[%tx] : memref<2xf32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xf32>, vector<2xf32>
  vector.print %all : vector<2xf32>
  return
}
