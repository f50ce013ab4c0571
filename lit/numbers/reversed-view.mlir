// RUN: %check-on-both-vendors
// Writing the last element of a reversed view changes the first of the buffer under it.
// MLIR 22 documents strides as positive, though it verifies this one and later versions lower it.
// CHECK: 7
!back = memref<4xi32, strided<[-1], offset: 3>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %data = gpu.alloc host_shared () : memref<4xi32>
  %shape = gpu.alloc host_shared () : memref<2xindex>
  %out = gpu.alloc host_shared () : memref<1xi32>
  memref.store %c3, %shape[%c1] : memref<2xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %last = memref.load %shape[%c1] : memref<2xindex>
    %flipped = memref.reinterpret_cast %data to offset: [3], sizes: [4], strides: [-1] : memref<4xi32> to !back
    %old = arith.constant 1 : i32
    %new = arith.constant 7 : i32
    memref.store %old, %data[%c0] : memref<4xi32>
    memref.store %new, %flipped[%last] : !back
    %seen = memref.load %data[%c0] : memref<4xi32>
    memref.store %seen, %out[%c0] : memref<1xi32>
    gpu.terminator
  }
  %got = memref.load %out[%c0] : memref<1xi32>
  vector.print %got : i32
  return
}
