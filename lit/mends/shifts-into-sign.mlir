// -1 shifted into the sign bit is -2^31.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: ( -2147483648, 0 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi32>
  %x_values = arith.constant dense<[-1, 0]> : vector<2xi32>
  vector.store %x_values, %xs[%c0] : memref<2xi32>, vector<2xi32>
  %results = gpu.alloc host_shared () : memref<2xi64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi32>
    %count = arith.constant 31 : i32
    %shifted = arith.shli %x, %count overflow<nsw> : i32
    %result = arith.extsi %shifted : i32 to i64
    memref.store %result, %results[%tx] : memref<2xi64>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi64>, vector<2xi64>
  vector.print %all : vector<2xi64>
  return
}
