// The target of an asynchronous copy is read before its wait.
// RUN: %check-fault-on-nvidia
// MENDED: ( 7, 7 )
!tile = memref<128xi32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %in = gpu.alloc host_shared () : memref<128xi32>
  %out = gpu.alloc host_shared () : memref<128xi32>
  %sevens = arith.constant dense<7> : vector<128xi32>
  vector.store %sevens, %in[%c0] : memref<128xi32>, vector<128xi32>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1)
             workgroup(%tile: !tile) {
    %copy = nvgpu.device_async_copy %in[%t], %tile[%t], 1 : memref<128xi32> to !tile
    %group = nvgpu.device_async_create_group %copy
    nvgpu.device_async_wait %group // mends
    gpu.barrier
    // CHECK: .mlir:[[#@LINE+2]]:{{.*}} error: missing wait
    // CHECK: .mlir:[[#@LINE-5]]:{{.*}} writes it here
    %value = memref.load %tile[%t] : !tile
    memref.store %value, %out[%t] : memref<128xi32>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<128xi32>, vector<2xi32>
  vector.print %shown : vector<2xi32>
  return
}
