// 2^20 is too large for an f16, but its product with 2^-10 is not.
// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 1024, 6 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xbf16>
  %x_values = arith.constant dense<[1048576.0, 2.0]> : vector<2xbf16>
  vector.store %x_values, %xs[%c0] : memref<2xbf16>, vector<2xbf16>
  %ys = gpu.alloc host_shared () : memref<2xf16>
  %y_values = arith.constant dense<[0.0009765625, 3.0]> : vector<2xf16>
  vector.store %y_values, %ys[%c0] : memref<2xf16>, vector<2xf16>
  %results = gpu.alloc host_shared () : memref<2xf16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xbf16>
    %y = memref.load %ys[%tx] : memref<2xf16>
    %left = arith.extf %x : bf16 to f32
    %right = arith.extf %y : f16 to f32
    %product = arith.mulf %left, %right : f32
    %result = arith.truncf %product : f32 to f16
    memref.store %result, %results[%tx] : memref<2xf16>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xf16>, vector<2xf16>
  %shown = arith.extf %all : vector<2xf16> to vector<2xf32>
  vector.print %shown : vector<2xf32>
  return
}
