// A branch depends on memory that was never written.
// RUN: %check-fault
// MENDED: zero
func.func @main() {
  %c1 = arith.constant 1 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  %fresh = gpu.alloc () : memref<128xi32>
  %zero = arith.constant 0 : i32
  gpu.memset %fresh, %zero : memref<128xi32>, i32 // mends
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %value = memref.load %fresh[%t] : memref<128xi32>
    %is_zero = arith.cmpi eq, %value, %zero : i32
    // CHECK: error: an unwritten value is branched on
    scf.if %is_zero {
      gpu.printf "zero\n"
    }
    gpu.terminator
  }
  return
}
