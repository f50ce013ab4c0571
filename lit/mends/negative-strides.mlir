// The last element of the reversed view is the first of the row under it.
// RUN: %check-mend run --device=sim:sm_80 --convert-to-llvm
// CHECK: ( 70 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 1 : index
  %lasts = gpu.alloc host_shared () : memref<1xindex>
  %last_values = arith.constant dense<[3]> : vector<1xindex>
  vector.store %last_values, %lasts[%c0] : memref<1xindex>, vector<1xindex>
  %results = gpu.alloc host_shared () : memref<1xi32>
  %table = gpu.alloc host_shared () : memref<3x4xi32>
  %cells = arith.constant dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]> : vector<3x4xi32>
  vector.store %cells, %table[%c0, %c0] : memref<3x4xi32>, vector<3x4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %last = memref.load %lasts[%tx] : memref<1xindex>
    %reversed = memref.reinterpret_cast %table to offset: [3], sizes: [4], strides: [-1]
      : memref<3x4xi32> to memref<4xi32, strided<[-1], offset: 3>>
    %old = arith.constant 60 : i32
    %new = arith.constant 70 : i32
    memref.store %old, %table[%c0, %c0] : memref<3x4xi32>
    memref.store %new, %reversed[%last] : memref<4xi32, strided<[-1], offset: 3>>
    %result = memref.load %table[%c0, %c0] : memref<3x4xi32>
    memref.store %result, %results[%tx] : memref<1xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<1xi32>, vector<1xi32>
  vector.print %all : vector<1xi32>
  return
}
