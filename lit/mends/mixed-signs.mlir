// LLVM moves the rounding in front of `copysign`, which then has a bf16 and an f16.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( -3, 5 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf32>
  %x_values = arith.constant dense<[3.0, -5.0]> : vector<2xf32>
  vector.store %x_values, %xs[%c0] : memref<2xf32>, vector<2xf32>
  %ys = gpu.alloc host_shared () : memref<2xf16>
  %y_values = arith.constant dense<[-2.0, 2.0]> : vector<2xf16>
  vector.store %y_values, %ys[%c0] : memref<2xf16>, vector<2xf16>
  %results = gpu.alloc host_shared () : memref<2xbf16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xf32>
    %y = memref.load %ys[%tx] : memref<2xf16>
    %sign = arith.extf %y : f16 to f32
    %single = math.copysign %x, %sign : f32
    %result = arith.truncf %single : f32 to bf16
    memref.store %result, %results[%tx] : memref<2xbf16>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xbf16>, vector<2xbf16>
  %shown = arith.extf %all : vector<2xbf16> to vector<2xf32>
  vector.print %shown : vector<2xf32>
  return
}
