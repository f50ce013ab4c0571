// The first element of each pair is out of range, which says nothing of the second.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 2, 4 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf32>
  %x_values = arith.constant dense<[1.0e9, 7.0e4]> : vector<2xf32>
  vector.store %x_values, %xs[%c0] : memref<2xf32>, vector<2xf32>
  %ys = gpu.alloc host_shared () : memref<2xf32>
  %y_values = arith.constant dense<[4.0, 2.0]> : vector<2xf32>
  vector.store %y_values, %ys[%c0] : memref<2xf32>, vector<2xf32>
  %results = gpu.alloc host_shared () : memref<2xi8>
  %pairs = gpu.alloc host_shared () : memref<2x2xi8>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xf32>
    %y = memref.load %ys[%tx] : memref<2xf32>
    %floats = vector.from_elements %x, %y : vector<2xf32>
    %bytes = arith.fptoui %floats : vector<2xf32> to vector<2xi8>
    vector.store %bytes, %pairs[%tx, %c0] : memref<2x2xi8>, vector<2xi8>
    gpu.barrier
    %other = arith.subi %c1, %tx : index
    %result = memref.load %pairs[%other, %c1] : memref<2x2xi8>
    memref.store %result, %results[%tx] : memref<2xi8>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi8>, vector<2xi8>
  vector.print %all : vector<2xi8>
  return
}
