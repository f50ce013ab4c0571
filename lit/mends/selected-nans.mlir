// A NaN is not ordered, so the constant is chosen.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 1.5, 7 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf32>
  %x_values = arith.constant dense<[0x7FC00000, 2.0]> : vector<2xf32>
  vector.store %x_values, %xs[%c0] : memref<2xf32>, vector<2xf32>
  %ys = gpu.alloc host_shared () : memref<2xf32>
  %y_values = arith.constant dense<[7.0, 7.0]> : vector<2xf32>
  vector.store %y_values, %ys[%c0] : memref<2xf32>, vector<2xf32>
  %results = gpu.alloc host_shared () : memref<2xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xf32>
    %y = memref.load %ys[%tx] : memref<2xf32>
    %constant = arith.constant 1.5 : f32
    %differs = arith.cmpf one, %x, %constant : f32
    %result = arith.select %differs, %y, %constant : f32
    memref.store %result, %results[%tx] : memref<2xf32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xf32>, vector<2xf32>
  vector.print %all : vector<2xf32>
  return
}
