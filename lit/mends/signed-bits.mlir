// RUN: %check-mend run --device=sim:sm_90
// RUN: %check-on-both-vendors
// The low bit of 7, read as signed, is -1. LLVM 22's NVIDIA back end gives +1 for sm_90.
// CHECK: -1
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  %in = gpu.alloc host_shared () : memref<1xi32>
  %out = gpu.alloc host_shared () : memref<1xbf16>
  memref.store %seven, %in[%c0] : memref<1xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %x = memref.load %in[%c0] : memref<1xi32>
    %bit = arith.trunci %x : i32 to i1
    %f = arith.sitofp %bit : i1 to bf16
    memref.store %f, %out[%c0] : memref<1xbf16>
    gpu.terminator
  }
  %got = memref.load %out[%c0] : memref<1xbf16>
  %wide = arith.extf %got : bf16 to f32
  vector.print %wide : f32
  return
}
