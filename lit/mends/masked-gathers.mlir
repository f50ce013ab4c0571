// The gather's own mask turns off the first element, and the one around it does not.
// RUN: %check-mend run --device=sim:sm_80 --lower-vector-mask
// CHECK: ( -1, 3 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %results = gpu.alloc host_shared () : memref<2xi32>
  %table = gpu.alloc host_shared () : memref<3x4xi32>
  %cells = arith.constant dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]> : vector<3x4xi32>
  vector.store %cells, %table[%c0, %c0] : memref<3x4xi32>, vector<3x4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %places = arith.constant dense<[2, 3]> : vector<2xi32>
    %own = arith.constant dense<[false, true]> : vector<2xi1>
    %outer = vector.create_mask %sx : vector<2xi1>
    %others = arith.constant dense<-1> : vector<2xi32>
    %pair = vector.mask %outer {
      vector.gather %table[%c0, %c0] [%places], %own, %others
        : memref<3x4xi32>, vector<2xi32>, vector<2xi1>, vector<2xi32> into vector<2xi32>
    } : vector<2xi1> -> vector<2xi32>
    %result = vector.extract %pair[%tx] : i32 from vector<2xi32>
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
