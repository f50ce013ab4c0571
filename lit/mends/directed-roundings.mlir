// Toward zero, 2051.5 becomes 2050 in f16.
// RUN: %check-mend run --device=sim:sm_80 --convert-arith-to-llvm
// CHECK: ( 2050, -2050 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf32>
  %x_values = arith.constant dense<[2051.5, -2051.5]> : vector<2xf32>
  vector.store %x_values, %xs[%c0] : memref<2xf32>, vector<2xf32>
  %results = gpu.alloc host_shared () : memref<2xf16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xf32>
    %result = arith.truncf %x toward_zero : f32 to f16
    memref.store %result, %results[%tx] : memref<2xf16>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xf16>, vector<2xf16>
  %shown = arith.extf %all : vector<2xf16> to vector<2xf32>
  vector.print %shown : vector<2xf32>
  return
}
