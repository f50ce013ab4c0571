// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-on-both-vendors
// 2^70 as an i128 converts to a float on both vendors.
// CHECK: 1.18059e+21
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %big = arith.constant 1180591620717411303424 : i128
  %in = gpu.alloc host_shared () : memref<1xi128>
  %out = gpu.alloc host_shared () : memref<1xf32>
  memref.store %big, %in[%c0] : memref<1xi128>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %x = memref.load %in[%c0] : memref<1xi128>
    %f = arith.sitofp %x : i128 to f32
    memref.store %f, %out[%c0] : memref<1xf32>
    %twice = arith.addf %f, %f : f32
    %back = arith.fptosi %twice : f32 to i128
    memref.store %back, %in[%c0] : memref<1xi128>
    gpu.terminator
  }
  %got = memref.load %out[%c0] : memref<1xf32>
  vector.print %got : f32
  return
}
