// RUN: %check-on-both-vendors
// The logarithm of e^(1 + 4i) has the angle 4 - 2 pi, and 1 is lost when added to 1e30.
// CHECK: -2.28319 0
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %cell = gpu.alloc host_shared () : memref<3xf32>
  %values = arith.constant dense<[1.0, 4.0, 1.0e30]> : vector<3xf32>
  vector.store %values, %cell[%c0] : memref<3xf32>, vector<3xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %loaded = vector.load %cell[%c0] : memref<3xf32>, vector<3xf32>
    %x:3 = vector.to_elements %loaded : vector<3xf32>
    %z = complex.create %x#0, %x#1 : complex<f32>
    %large = complex.create %x#2, %x#2 : complex<f32>
    %power = complex.exp %z : complex<f32>
    %logarithm = complex.log %power : complex<f32>
    %angle = complex.im %logarithm : complex<f32>
    %sum = complex.add %z, %large : complex<f32>
    %difference = complex.sub %sum, %large : complex<f32>
    %left = complex.re %difference : complex<f32>
    gpu.printf "%g %g\n", %angle, %left : f32, f32
    gpu.terminator
  }
  return
}
