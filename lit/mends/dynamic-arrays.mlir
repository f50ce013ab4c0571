// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-on-both-vendors
// s[i] = 1; s[j] = 2; with i == j, s[i] is 2.
// CHECK: 2
!B = memref<?xi8, #gpu.address_space<workgroup>>
!D = memref<64xi32, #gpu.address_space<workgroup>>
module attributes {gpu.container_module} {
gpu.module @m { gpu.func @k(%out: memref<1xi32>, %i: index, %j: index) kernel {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %raw = gpu.dynamic_shared_memory : !B
  %s = memref.view %raw[%c0][] : !B to !D
  memref.store %one, %s[%i] : !D
  memref.store %two, %s[%j] : !D
  %x = memref.load %s[%i] : !D
  memref.store %x, %out[%c0] : memref<1xi32>
  gpu.return } }
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 256 : i32
  %out = gpu.alloc host_shared () : memref<1xi32>
  gpu.launch_func @m::@k blocks in (%c1,%c1,%c1) threads in (%c1,%c1,%c1) dynamic_shared_memory_size %bytes args(%out: memref<1xi32>, %c1: index, %c1: index)
  %r = memref.load %out[%c0] : memref<1xi32>
  vector.print %r : i32
  return } }
