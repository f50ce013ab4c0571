// Device memory starts unwritten.
// RUN: %check-fault
// MENDED: it is 0
func.func @main() {
  %c1 = arith.constant 1 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  %fresh = gpu.alloc () : memref<128xi32>
  %zero = arith.constant 0 : i32
  gpu.memset %fresh, %zero : memref<128xi32>, i32 // mends
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %value = memref.load %fresh[%t] : memref<128xi32>
    // CHECK: error: an unwritten value is printed
    gpu.printf "it is %d\n", %value : i32
    gpu.terminator
  }
  return
}
