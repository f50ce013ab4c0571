// Five signs are multiplied. In the first thread all are -1, and in the second one is 0.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: ( -1, 0 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi8>
  %x_values = arith.constant dense<[31, 15]> : vector<2xi8>
  vector.store %x_values, %xs[%c0] : memref<2xi8>, vector<2xi8>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi8>
    %low = arith.trunci %x : i8 to i5
    %bits = llvm.bitcast %low : i5 to vector<5xi1>
    %signs = arith.extsi %bits : vector<5xi1> to vector<5xi32>
    %result = vector.reduction <mul>, %signs : vector<5xi32> into i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
