// Each thread copies a column of [[1, 2], [3, 4]], and takes its second element.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: ( 3, 4 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %results = gpu.alloc host_shared () : memref<2xi32>
  %matrix = gpu.alloc host_shared () : memref<2x2xi32>
  %elements = arith.constant dense<[[1, 2], [3, 4]]> : vector<2x2xi32>
  vector.store %elements, %matrix[%c0, %c0] : memref<2x2xi32>, vector<2x2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %column = memref.subview %matrix[0, %tx] [2, 1] [1, 1] : memref<2x2xi32> to memref<2xi32, strided<[2], offset: ?>>
    %own = memref.alloca() : memref<2xi32>
    memref.copy %column, %own : memref<2xi32, strided<[2], offset: ?>> to memref<2xi32>
    %result = memref.load %own[%c1] : memref<2xi32>
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
