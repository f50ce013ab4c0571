// The first truncation may drop set bits, as it does here. What is left is -3 and 3.
// RUN: %check-mend run --device=sim:sm_80 --canonicalize
// CHECK: ( 1, 0 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi64>
  %x_values = arith.constant dense<[34359738365, -4294967293]> : vector<2xi64>
  vector.store %x_values, %xs[%c0] : memref<2xi64>, vector<2xi64>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi64>
    %word = arith.trunci %x : i64 to i32
    %byte = arith.trunci %word overflow<nsw> : i32 to i8
    %zero = arith.constant 0 : i8
    %is_negative = arith.cmpi slt, %byte, %zero : i8
    %result = arith.extui %is_negative : i1 to i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
