// Each thread keeps a number in an array whose size is known only at run time.
// RUN: %check-mend run --device=sim:gfx90a
// CHECK: ( 5, 6 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi32>
  %x_values = arith.constant dense<[5, 6]> : vector<2xi32>
  vector.store %x_values, %xs[%c0] : memref<2xi32>, vector<2xi32>
  %sizes = gpu.alloc host_shared () : memref<2xindex>
  %size_values = arith.constant dense<[64, 64]> : vector<2xindex>
  vector.store %size_values, %sizes[%c0] : memref<2xindex>, vector<2xindex>
  %places = gpu.alloc host_shared () : memref<2xindex>
  %place_values = arith.constant dense<[0, 1]> : vector<2xindex>
  vector.store %place_values, %places[%c0] : memref<2xindex>, vector<2xindex>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi32>
    %size = memref.load %sizes[%tx] : memref<2xindex>
    %place = memref.load %places[%tx] : memref<2xindex>
    %first = memref.alloca(%size) : memref<?xi32>
    memref.store %x, %first[%tx] : memref<?xi32>
    %copied = memref.load %first[%place] : memref<?xi32>
    %more = arith.muli %size, %size : index
    %third = memref.alloca(%more) : memref<?xi8>
    %fourth = memref.alloca(%size) : memref<?xi32>
    memref.store %copied, %fourth[%tx] : memref<?xi32>
    %byte = arith.trunci %x : i32 to i8
    memref.store %byte, %third[%tx] : memref<?xi8>
    %seen = memref.load %third[%place] : memref<?xi8>
    %wide = arith.extui %seen : i8 to i32
    %last = memref.load %fourth[%place] : memref<?xi32>
    %result = arith.minsi %last, %wide : i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
