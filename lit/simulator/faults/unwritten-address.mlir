// An index comes from memory that was never written.
// RUN: %check-fault
// MENDED: stored
func.func @main() {
  %c1 = arith.constant 1 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  %fresh = gpu.alloc () : memref<128xi32>
  %zero = arith.constant 0 : i32
  gpu.memset %fresh, %zero : memref<128xi32>, i32 // mends
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %value = memref.load %fresh[%t] : memref<128xi32>
    %i = arith.index_cast %value : i32 to index
    // CHECK: .mlir:[[#@LINE+1]]:5: error: an unwritten value is used as an address
    memref.store %t, %out[%i] : memref<128xindex>
    gpu.printf "stored\n"
    gpu.terminator
  }
  return
}
