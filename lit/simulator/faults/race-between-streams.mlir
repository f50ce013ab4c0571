// Two launches write one buffer, and nothing orders their streams.
// RUN: %check-fault
// MENDED: ( 127, 126 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c127 = arith.constant 127 : index
  %c128 = arith.constant 128 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  %one = gpu.wait async
  %other = gpu.wait async // breaks
  %first = gpu.launch async [%one] blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    memref.store %t, %out[%t] : memref<128xindex>
    gpu.terminator
  }
  %other = gpu.wait async [%first] // mends
  %second = gpu.launch async [%other] blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %mirror = arith.subi %c127, %t : index
    memref.store %mirror, %out[%t] : memref<128xindex>
    gpu.terminator
  }
  // CHECK: error: data race
  // CHECK: on another stream
  gpu.wait [%first, %second]
  %shown = vector.load %out[%c0] : memref<128xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}
