// -3 times 0 is -0, whose bits are 0x8000 as an f16. 2 times 0 is +0.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( -32768, 0 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf32>
  %x_values = arith.constant dense<[-3.0, 2.0]> : vector<2xf32>
  vector.store %x_values, %xs[%c0] : memref<2xf32>, vector<2xf32>
  %ys = gpu.alloc host_shared () : memref<2xf32>
  %y_values = arith.constant dense<[0.0, 0.0]> : vector<2xf32>
  vector.store %y_values, %ys[%c0] : memref<2xf32>, vector<2xf32>
  %results = gpu.alloc host_shared () : memref<2xi16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xf32>
    %y = memref.load %ys[%tx] : memref<2xf32>
    %product = arith.mulf %x, %y : f32
    %half = arith.truncf %product : f32 to f16
    %result = arith.bitcast %half : f16 to i16
    memref.store %result, %results[%tx] : memref<2xi16>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi16>, vector<2xi16>
  vector.print %all : vector<2xi16>
  return
}
