// The CPU device always has line tables, and this sum was inlined from a function that has only a name.
// RUN: %check-mend run --device=cpu
// CHECK: ( 2, 4 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi32>
  %x_values = arith.constant dense<[1, 2]> : vector<2xi32>
  vector.store %x_values, %xs[%c0] : memref<2xi32>, vector<2xi32>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi32>
    %result = arith.addi %x, %x : i32 loc(callsite("double" at "caller"))
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
