// Four threads take the maximum into the first half of one word.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 9, 9, 9, 9 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 4 : index
  %xs = gpu.alloc host_shared () : memref<4xi16>
  %x_values = arith.constant dense<[3, 9, 5, 1]> : vector<4xi16>
  vector.store %x_values, %xs[%c0] : memref<4xi16>, vector<4xi16>
  %slots = gpu.alloc host_shared () : memref<4xi32>
  %slot_values = arith.constant dense<[1, 1, 1, 1]> : vector<4xi32>
  vector.store %slot_values, %slots[%c0] : memref<4xi32>, vector<4xi32>
  %results = gpu.alloc host_shared () : memref<4xi16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<4xi16>
    %slot = memref.load %slots[%tx] : memref<4xi32>
    %shared = memref.alloc() : memref<8xi16, 3>
    %one = arith.constant 1 : i32
    %doubled = arith.shli %slot, %one : i32
    %even = arith.index_cast %doubled : i32 to index
    %least = arith.constant -32768 : i16
    memref.store %least, %shared[%even] : memref<8xi16, 3>
    gpu.barrier
    %old = memref.atomic_rmw maxs %x, %shared[%even] : (i16, memref<8xi16, 3>) -> i16
    gpu.barrier
    %result = memref.load %shared[%even] : memref<8xi16, 3>
    memref.store %result, %results[%tx] : memref<4xi16>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<4xi16>, vector<4xi16>
  vector.print %all : vector<4xi16>
  return
}
