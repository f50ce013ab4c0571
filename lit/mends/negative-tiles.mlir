// Each of the iterations from -3 to 3 stores whether it is below 2 without a sign, as the user's own comparison asks, plus 1.
// RUN: %check-mend run --device=sim:sm_80 \
// RUN:   '--scf-parallel-loop-tiling=parallel-loop-tile-sizes=4 no-min-max-bounds=true' --gpu-map-parallel-loops
// CHECK: ( 1, 1, 1, 2, 2, 1, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %start = arith.constant -3 : index
  %end = arith.constant 4 : index
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %zeros = arith.constant dense<0> : vector<7xi32>
  %results = gpu.alloc host_shared () : memref<7xi32>
  vector.store %zeros, %results[%c0] : memref<7xi32>, vector<7xi32>
  scf.parallel (%i) = (%start) to (%end) step (%c1) {
    %is_small = arith.cmpi ult, %i, %c2 : index
    %result = arith.select %is_small, %two, %one : i32
    %position = arith.subi %i, %start : index
    memref.store %result, %results[%position] : memref<7xi32>
  }
  %all = vector.load %results[%c0] : memref<7xi32>, vector<7xi32>
  vector.print %all : vector<7xi32>
  return
}
