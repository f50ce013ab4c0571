// Only the first row is on. So the second keeps its start, and its sum alone is 0. No dimension leaves the source as it is.
// RUN: %check-mend run --device=sim:sm_80 --canonicalize
// CHECK: ( 11, 20 )
// CHECK-NEXT: ( 1, 2 )
// CHECK-NEXT: ( 1, 2 )
// CHECK-NEXT: ( 1, 0 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %results = gpu.alloc host_shared () : memref<4x2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %values = arith.constant dense<[[1], [2]]> : vector<2x1xi32>
    %starts = arith.constant dense<[10, 20]> : vector<2xi32>
    %rows = arith.addi %bx, %c1 : index
    %mask = vector.create_mask %rows, %c1 : vector<2x1xi1>

    %sums = vector.mask %mask {
      vector.multi_reduction <add>, %values, %starts [1] : vector<2x1xi32> to vector<2xi32>
    } : vector<2x1xi1> -> vector<2xi32>
    %sum = vector.extract %sums[%tx] : i32 from vector<2xi32>
    memref.store %sum, %results[%c0, %tx] : memref<4x2xi32>

    %plain = vector.multi_reduction <add>, %values, %values [] : vector<2x1xi32> to vector<2x1xi32>
    %plain_row = vector.shape_cast %plain : vector<2x1xi32> to vector<2xi32>
    %plain_own = vector.extract %plain_row[%tx] : i32 from vector<2xi32>
    memref.store %plain_own, %results[%c1, %tx] : memref<4x2xi32>

    %masked = vector.mask %mask {
      vector.multi_reduction <add>, %values, %values [] : vector<2x1xi32> to vector<2x1xi32>
    } : vector<2x1xi1> -> vector<2x1xi32>
    %masked_row = vector.shape_cast %masked : vector<2x1xi32> to vector<2xi32>
    %masked_own = vector.extract %masked_row[%tx] : i32 from vector<2xi32>
    memref.store %masked_own, %results[%c2, %tx] : memref<4x2xi32>

    %lone = vector.from_elements %plain_own : vector<1xi32>
    %count = arith.subi %c1, %tx : index
    %is_on = vector.create_mask %count : vector<1xi1>
    %alone = vector.mask %is_on { vector.reduction <add>, %lone : vector<1xi32> into i32 } : vector<1xi1> -> i32
    memref.store %alone, %results[%c3, %tx] : memref<4x2xi32>
    gpu.terminator
  }
  scf.for %row = %c0 to %c3 step %c1 {
    %pair = vector.load %results[%row, %c0] : memref<4x2xi32>, vector<2xi32>
    vector.print %pair : vector<2xi32>
  }
  %last = vector.load %results[%c3, %c0] : memref<4x2xi32>, vector<2xi32>
  vector.print %last : vector<2xi32>
  return
}
