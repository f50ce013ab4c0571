// The mask is in memory's order, so it hides only the 3.
// RUN: %check-mend run --device=sim:sm_80 --convert-vector-to-scf
// CHECK: ( -1, 4 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %results = gpu.alloc host_shared () : memref<2xi32>
  %cube = gpu.alloc host_shared () : memref<2x1x2xi32>
  %cells = arith.constant dense<[[[1, 2]], [[3, 4]]]> : vector<2x1x2xi32>
  vector.store %cells, %cube[%c0, %c0, %c0] : memref<2x1x2xi32>, vector<2x1x2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %padding = arith.constant -1 : i32
    %mask = arith.constant dense<[[true, true], [false, true]]> : vector<2x2xi1>
    %tile = vector.transfer_read %cube[%c0, %c0, %c0], %padding, %mask
      {in_bounds = [true, true], permutation_map = affine_map<(i, j, k) -> (k, i)>} : memref<2x1x2xi32>, vector<2x2xi32>
    %turned = vector.transpose %tile, [1, 0] : vector<2x2xi32> to vector<2x2xi32>
    %result = vector.extract %turned[1, %tx] : i32 from vector<2x2xi32>
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
