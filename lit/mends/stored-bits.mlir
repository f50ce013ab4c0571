// The threads exchange the lowest bits of four words each, and count those that are set.
// RUN: %check-mend run --device=sim:gfx942 -O1
// CHECK: ( 1, 3 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %results = gpu.alloc host_shared () : memref<2xi32>
  %words = gpu.alloc host_shared () : memref<2x4xi32>
  %word_values = arith.constant dense<[[1, 3, 4, 7], [2, 4, 5, 6]]> : vector<2x4xi32>
  vector.store %word_values, %words[%c0, %c0] : memref<2x4xi32>, vector<2x4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %own = vector.load %words[%tx, %c0] : memref<2x4xi32>, vector<4xi32>
    %bits = arith.trunci %own : vector<4xi32> to vector<4xi1>
    %shared = memref.alloc() : memref<2xvector<4xi1>, 3>
    memref.store %bits, %shared[%tx] : memref<2xvector<4xi1>, 3>
    gpu.barrier
    %other = arith.subi %c1, %tx : index
    %theirs = memref.load %shared[%other] : memref<2xvector<4xi1>, 3>
    %ones = arith.extui %theirs : vector<4xi1> to vector<4xi32>
    %result = vector.reduction <add>, %ones : vector<4xi32> into i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
