// Each row takes the room of four elements.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: ( 10, 40 )
llvm.mlir.global internal constant @rows(dense<[[10, 20, 30], [40, 50, 60]]> : vector<2x3xi32>)
  : !llvm.array<2 x vector<3xi32>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %rows = gpu.alloc host_shared () : memref<2xi32>
  %row_values = arith.constant dense<[0, 1]> : vector<2xi32>
  vector.store %row_values, %rows[%c0] : memref<2xi32>, vector<2xi32>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %row = memref.load %rows[%tx] : memref<2xi32>
    %rows_start = llvm.mlir.addressof @rows : !llvm.ptr
    %place = llvm.getelementptr %rows_start[%row] : (!llvm.ptr, i32) -> !llvm.ptr, vector<3xi32>
    %result = llvm.load %place : !llvm.ptr -> i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
