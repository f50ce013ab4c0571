// The view has every second element of a row: 4 + 6, and 8 + 10.
// RUN: %check-mend run --device=sim:sm_80 --convert-vector-to-llvm
// CHECK: ( 10, 18 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %rows = gpu.alloc host_shared () : memref<2xindex>
  %row_values = arith.constant dense<[1, 2]> : vector<2xindex>
  vector.store %row_values, %rows[%c0] : memref<2xindex>, vector<2xindex>
  %results = gpu.alloc host_shared () : memref<2xi32>
  %table = gpu.alloc host_shared () : memref<3x4xi32>
  %cells = arith.constant dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]> : vector<3x4xi32>
  vector.store %cells, %table[%c0, %c0] : memref<3x4xi32>, vector<3x4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %row = memref.load %rows[%tx] : memref<2xindex>
    %evens = memref.subview %table[0, 0] [3, 2] [1, 2] : memref<3x4xi32> to memref<3x2xi32, strided<[4, 2]>>
    %length = arith.addi %row, %c1 : index
    %mask = vector.create_mask %length : vector<2xi1>
    %zeros = arith.constant dense<0> : vector<2xi32>
    %pair = vector.expandload %evens[%row, %c0], %mask, %zeros
      : memref<3x2xi32, strided<[4, 2]>>, vector<2xi1>, vector<2xi32> into vector<2xi32>
    %result = vector.reduction <add>, %pair : vector<2xi32> into i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
