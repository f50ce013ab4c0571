// Ten thousand buffers of 1 KiB fit on the stack only one at a time.
// RUN: %check-mend run --device=cpu --convert-scf-to-cf
// CHECK: ( 10000, 10000 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %sizes = gpu.alloc host_shared () : memref<2xindex>
  %size_values = arith.constant dense<[256, 256]> : vector<2xindex>
  vector.store %size_values, %sizes[%c0] : memref<2xindex>, vector<2xindex>
  %places = gpu.alloc host_shared () : memref<2xindex>
  %place_values = arith.constant dense<[0, 1]> : vector<2xindex>
  vector.store %place_values, %places[%c0] : memref<2xindex>, vector<2xindex>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %size = memref.load %sizes[%tx] : memref<2xindex>
    %place = memref.load %places[%tx] : memref<2xindex>
    %turns = arith.constant 10000 : index
    %none = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %result = scf.for %turn = %c0 to %turns step %c1 iter_args(%count = %none) -> i32 {
      %buffer = memref.alloca(%size) : memref<?xi32>
      memref.store %count, %buffer[%tx] : memref<?xi32>
      %kept = memref.load %buffer[%place] : memref<?xi32>
      %more = arith.addi %kept, %one : i32
      scf.yield %more : i32
    }
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
