// Each lane keeps the number of its own last iteration.
// RUN: %check-mend run --device=sim:gfx942 -O1
// CHECK: ( 0, 1, 2, 3 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 4 : index
  %counts = gpu.alloc host_shared () : memref<4xi32>
  %count_values = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  vector.store %count_values, %counts[%c0] : memref<4xi32>, vector<4xi32>
  %firsts = gpu.alloc host_shared () : memref<4xi32>
  %first_values = arith.constant dense<[3, 5, 7, 2]> : vector<4xi32>
  vector.store %first_values, %firsts[%c0] : memref<4xi32>, vector<4xi32>
  %results = gpu.alloc host_shared () : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %count = memref.load %counts[%tx] : memref<4xi32>
    %first = memref.load %firsts[%tx] : memref<4xi32>
    %c7 = arith.constant 7 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %seven = arith.constant 7 : i32
    %array = memref.alloca() : memref<8xi32>
    %result, %kept = scf.for %i = %zero to %count step %one
        iter_args(%last = %first, %place = %first) -> (i32, i32) : i32 {
      %numbers = vector.broadcast %i : i32 to vector<8xi32>
      vector.store %numbers, %array[%c0] : memref<8xi32>, vector<8xi32>
      %at = arith.index_cast %place : i32 to index
      memref.store %seven, %array[%at] : memref<8xi32>
      %mirrored = arith.subi %c7, %at : index
      %found = memref.load %array[%mirrored] : memref<8xi32>
      scf.yield %i, %found : i32, i32
    }
    memref.store %kept, %firsts[%tx] : memref<4xi32>
    memref.store %result, %results[%tx] : memref<4xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %all : vector<4xi32>
  return
}
