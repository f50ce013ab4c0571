// -0 is not less than 0, so the constant is chosen.
// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 0, -2 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf32>
  %x_values = arith.constant dense<[-0.0, -2.0]> : vector<2xf32>
  vector.store %x_values, %xs[%c0] : memref<2xf32>, vector<2xf32>
  %results = gpu.alloc host_shared () : memref<2xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xf32>
    %zero = arith.constant 0.0 : f32
    %is_less = arith.cmpf olt, %x, %zero : f32
    %result = arith.select %is_less, %x, %zero : f32
    memref.store %result, %results[%tx] : memref<2xf32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xf32>, vector<2xf32>
  vector.print %all : vector<2xf32>
  return
}
