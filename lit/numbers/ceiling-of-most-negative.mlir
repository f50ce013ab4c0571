// RUN: %check-on-both-vendors
// CHECK: -4611686018427387904
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %cell = gpu.alloc host_shared () : memref<index>
  %lowest = arith.constant -9223372036854775808 : index
  memref.store %lowest, %cell[] : memref<index>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %n = memref.load %cell[] : memref<index>
    %half = index.ceildivs %n, %c2
    gpu.printf "%lld\n", %half : index
    gpu.terminator
  }
  return
}
