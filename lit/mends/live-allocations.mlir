// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-on-both-vendors
// Each iteration swaps the pair into a new buffer while the old one lives, and there are two iterations.
// CHECK: 1 2
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i1 = arith.constant 1 : i32
  %i2 = arith.constant 2 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %first = memref.alloc() : memref<2xi32, #gpu.address_space<private>>
    memref.store %i1, %first[%c0] : memref<2xi32, #gpu.address_space<private>>
    memref.store %i2, %first[%c1] : memref<2xi32, #gpu.address_space<private>>
    %last = scf.for %n = %c0 to %c2 step %c1 iter_args(%old = %first) -> memref<2xi32, #gpu.address_space<private>> {
      %new = memref.alloc() : memref<2xi32, #gpu.address_space<private>>
      %x = memref.load %old[%c1] : memref<2xi32, #gpu.address_space<private>>
      memref.store %x, %new[%c0] : memref<2xi32, #gpu.address_space<private>>
      %y = memref.load %old[%c0] : memref<2xi32, #gpu.address_space<private>>
      memref.store %y, %new[%c1] : memref<2xi32, #gpu.address_space<private>>
      memref.dealloc %old : memref<2xi32, #gpu.address_space<private>>
      scf.yield %new : memref<2xi32, #gpu.address_space<private>>
    }
    %p = memref.load %last[%c0] : memref<2xi32, #gpu.address_space<private>>
    %q = memref.load %last[%c1] : memref<2xi32, #gpu.address_space<private>>
    gpu.printf "%d %d\n", %p, %q : i32, i32
    gpu.terminator
  }
  return
}
