// The dividends are negative in 16 bits, and so fill all 32 once their signs are extended.
// RUN: %check-mend run --device=sim:gfx942 -O0
// CHECK: ( 1431655760, 613566756 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi64>
  %x_values = arith.constant dense<[-15, -2]> : vector<2xi64>
  vector.store %x_values, %xs[%c0] : memref<2xi64>, vector<2xi64>
  %ys = gpu.alloc host_shared () : memref<2xi64>
  %y_values = arith.constant dense<[3, 7]> : vector<2xi64>
  vector.store %y_values, %ys[%c0] : memref<2xi64>, vector<2xi64>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi64>
    %y = memref.load %ys[%tx] : memref<2xi64>
    %short = arith.trunci %x : i64 to i16
    %dividend = arith.extsi %short : i16 to i32
    %byte = arith.trunci %y : i64 to i8
    %divisor = arith.extui %byte : i8 to i32
    %result = arith.divui %dividend, %divisor : i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
