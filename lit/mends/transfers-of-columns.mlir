// A column of four is read from a table of three rows, so its last element is the padding: 1 + 5 + 9 + 100, and 3 + 7
// + 11 + 100.
// RUN: %check-mend run --device=sim:sm_80 --convert-vector-to-llvm
// CHECK: ( 115, 121 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %columns = gpu.alloc host_shared () : memref<2xindex>
  %column_values = arith.constant dense<[1, 3]> : vector<2xindex>
  vector.store %column_values, %columns[%c0] : memref<2xindex>, vector<2xindex>
  %results = gpu.alloc host_shared () : memref<2xi32>
  %table = gpu.alloc host_shared () : memref<3x4xi32>
  %cells = arith.constant dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]> : vector<3x4xi32>
  vector.store %cells, %table[%c0, %c0] : memref<3x4xi32>, vector<3x4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %column = memref.load %columns[%tx] : memref<2xindex>
    %padding = arith.constant 100 : i32
    %line = vector.transfer_read %table[%c0, %column], %padding {permutation_map = affine_map<(d0, d1) -> (d0)>}
      : memref<3x4xi32>, vector<4xi32>
    %result = vector.reduction <add>, %line : vector<4xi32> into i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
