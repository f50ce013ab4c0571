// The view is a column, so the stride of its rows is the one that counts.
// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-mend run --device=sim:sm_80 --expand-strided-metadata
// CHECK: ( 4, 8 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %rows = gpu.alloc host_shared () : memref<2xindex>
  %row_values = arith.constant dense<[1, 2]> : vector<2xindex>
  vector.store %row_values, %rows[%c0] : memref<2xindex>, vector<2xindex>
  %widths = gpu.alloc host_shared () : memref<2xindex>
  %width_values = arith.constant dense<[1, 1]> : vector<2xindex>
  vector.store %width_values, %widths[%c0] : memref<2xindex>, vector<2xindex>
  %results = gpu.alloc host_shared () : memref<2xi32>
  %table = gpu.alloc host_shared () : memref<3x4xi32>
  %cells = arith.constant dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]> : vector<3x4xi32>
  vector.store %cells, %table[%c0, %c0] : memref<3x4xi32>, vector<3x4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %row = memref.load %rows[%tx] : memref<2xindex>
    %width = memref.load %widths[%tx] : memref<2xindex>
    %column = memref.subview %table[0, 0] [3, %width] [1, 1] : memref<3x4xi32> to memref<3x?xi32, strided<[4, 1]>>
    %line = memref.collapse_shape %column [[0, 1]] : memref<3x?xi32, strided<[4, 1]>> into memref<?xi32, strided<[?]>>
    %result = memref.load %line[%row] : memref<?xi32, strided<[?]>>
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
