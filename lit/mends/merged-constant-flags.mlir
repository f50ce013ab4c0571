// Neither sum wraps, though the sum of the constants does: -120 + 100 + 100 and -90 + 100 + 100 are above their
// starts.
// RUN: %check-mend run --device=sim:sm_80 --canonicalize
// CHECK: ( 1, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi8>
  %x_values = arith.constant dense<[-120, -90]> : vector<2xi8>
  vector.store %x_values, %xs[%c0] : memref<2xi8>, vector<2xi8>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi8>
    %hundred = arith.constant 100 : i8
    %once = arith.addi %x, %hundred overflow<nsw> : i8
    %twice = arith.addi %once, %hundred overflow<nsw> : i8
    %has_grown = arith.cmpi sgt, %twice, %x : i8
    %result = arith.extui %has_grown : i1 to i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
