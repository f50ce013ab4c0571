// The greatest of a constant vector of 48-bit numbers, over a subgroup, is that vector.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 1, 2 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %results = gpu.alloc host_shared () : memref<2xi64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %own = arith.constant dense<[1, 2, 3]> : vector<3xi48>
    %greatest = gpu.subgroup_reduce maxui %own : (vector<3xi48>) -> vector<3xi48>
    %picked = vector.extract %greatest[%tx] : i48 from vector<3xi48>
    %result = arith.extui %picked : i48 to i64
    memref.store %result, %results[%tx] : memref<2xi64>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi64>, vector<2xi64>
  vector.print %all : vector<2xi64>
  return
}
