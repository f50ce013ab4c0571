// The sine of iy is i sinh(y), which for a small y is y.
// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-mend run --device=sim:sm_80 --convert-complex-to-standard
// CHECK: ( 1e-10, -2e-20 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %ys = gpu.alloc host_shared () : memref<2xf32>
  %y_values = arith.constant dense<[1.0e-10, -2.0e-20]> : vector<2xf32>
  vector.store %y_values, %ys[%c0] : memref<2xf32>, vector<2xf32>
  %results = gpu.alloc host_shared () : memref<2xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %y = memref.load %ys[%tx] : memref<2xf32>
    %zero = arith.constant 0.0 : f32
    %z = complex.create %zero, %y : complex<f32>
    %sine = complex.sin %z : complex<f32>
    %result = complex.im %sine : complex<f32>
    memref.store %result, %results[%tx] : memref<2xf32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xf32>, vector<2xf32>
  vector.print %all : vector<2xf32>
  return
}
