// Each thread's 3 takes the sign of its double.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( -3, 3 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf16>
  %x_values = arith.constant dense<[3.0, 3.0]> : vector<2xf16>
  vector.store %x_values, %xs[%c0] : memref<2xf16>, vector<2xf16>
  %ys = gpu.alloc host_shared () : memref<2xf64>
  %y_values = arith.constant dense<[-2.0, 1.0]> : vector<2xf64>
  vector.store %y_values, %ys[%c0] : memref<2xf64>, vector<2xf64>
  %results = gpu.alloc host_shared () : memref<2xf16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %sizes = vector.load %xs[%c0] : memref<2xf16>, vector<2xf16>
    %doubles = vector.load %ys[%c0] : memref<2xf64>, vector<2xf64>
    %signs = arith.truncf %doubles : vector<2xf64> to vector<2xf16>
    %signed = math.copysign %sizes, %signs : vector<2xf16>
    %result = vector.extract %signed[%tx] : f16 from vector<2xf16>
    memref.store %result, %results[%tx] : memref<2xf16>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xf16>, vector<2xf16>
  %shown = arith.extf %all : vector<2xf16> to vector<2xf32>
  vector.print %shown : vector<2xf32>
  return
}
