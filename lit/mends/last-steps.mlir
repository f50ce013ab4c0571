// The turns are 0, 50 and 100, and then 0 and 50. The step after 100 would wrap.
// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-mend run --device=sim:sm_80 --convert-scf-to-cf
// RUN: %check-mend run --device=sim:sm_80 --scf-for-to-while
// CHECK: ( 3, 2 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %ends = gpu.alloc host_shared () : memref<2xi8>
  %end_values = arith.constant dense<[120, 60]> : vector<2xi8>
  vector.store %end_values, %ends[%c0] : memref<2xi8>, vector<2xi8>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %end = memref.load %ends[%tx] : memref<2xi8>
    %start = arith.constant 0 : i8
    %step = arith.constant 50 : i8
    %none = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %result = scf.for %turn = %start to %end step %step iter_args(%count = %none) -> i32 : i8 {
      %more = arith.addi %count, %one : i32
      scf.yield %more : i32
    }
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
