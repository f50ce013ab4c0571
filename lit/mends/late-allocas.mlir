// An array that is allocated after a loop needs no more stack than its own size.
// RUN: %check-mend --target=gfx942 --emit=asm
// CHECK: {{.*}}.amdhsa_uses_dynamic_stack 0
gpu.module @kernels {
  gpu.func @k(%n: index, %at: index, %out: memref<?xi32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : i32
    scf.for %i = %c0 to %n step %c1 {
      %old = memref.atomic_rmw maxs %zero, %out[%i] : (i32, memref<?xi32>) -> i32
    }
    %array = memref.alloca() : memref<24xi32>
    %given = memref.load %out[%c1] : memref<?xi32>
    memref.store %given, %array[%n] : memref<24xi32>
    %found = memref.load %array[%at] : memref<24xi32>
    memref.store %found, %out[%c0] : memref<?xi32>
    gpu.return
  }
}
