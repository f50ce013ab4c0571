// RUN: %check-mend run --device=sim:gfx942
// RUN: %check-on-both-vendors
// The bytes -128 and -1, widened and divided, give +128. LLVM 22's AMD back end sign-extends the quotient from 8 bits.
// CHECK: 128
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %in = gpu.alloc host_shared () : memref<2xi8>
  %out = gpu.alloc host_shared () : memref<1xi32>
  %data = arith.constant dense<[-128, -1]> : vector<2xi8>
  vector.store %data, %in[%c0] : memref<2xi8>, vector<2xi8>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %a = memref.load %in[%c0] : memref<2xi8>
    %b = memref.load %in[%c1] : memref<2xi8>
    %wa = arith.extsi %a : i8 to i32
    %wb = arith.extsi %b : i8 to i32
    %q = arith.divsi %wa, %wb : i32
    memref.store %q, %out[%c0] : memref<1xi32>
    gpu.terminator
  }
  %got = memref.load %out[%c0] : memref<1xi32>
  vector.print %got : i32
  return
}
