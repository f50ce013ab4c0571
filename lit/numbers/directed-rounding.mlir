// RUN: %check-on-both-vendors
// 1.0009 lies between the halves 15360 and 15361. The modes are toward zero, downward and upward.
// CHECK: ( 15360, 15360, 15361 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %value = arith.constant 1.0009 : f32
  %in = gpu.alloc host_shared () : memref<1xf32>
  %out = gpu.alloc host_shared () : memref<3xf16>
  memref.store %value, %in[%c0] : memref<1xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %x = memref.load %in[%c0] : memref<1xf32>
    %chopped = arith.truncf %x toward_zero : f32 to f16
    %down = arith.truncf %x downward : f32 to f16
    %up = arith.truncf %x upward : f32 to f16
    memref.store %chopped, %out[%c0] : memref<3xf16>
    memref.store %down, %out[%c1] : memref<3xf16>
    memref.store %up, %out[%c2] : memref<3xf16>
    gpu.terminator
  }
  %got = vector.load %out[%c0] : memref<3xf16>, vector<3xf16>
  %bits = arith.bitcast %got : vector<3xf16> to vector<3xi16>
  vector.print %bits : vector<3xi16>
  return
}
