// The launch passes two nibbles in one byte.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: ( 3, 5 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %results = gpu.alloc host_shared () : memref<2xi32>
  %values = arith.constant dense<[3, 5]> : vector<2xi32>
  vector.store %values, %results[%c0] : memref<2xi32>, vector<2xi32>
  %words = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  %nibbles = arith.trunci %words : vector<2xi32> to vector<2xi4>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %nibble = vector.extract %nibbles[%tx] : i4 from vector<2xi4>
    %result = arith.extui %nibble : i4 to i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
