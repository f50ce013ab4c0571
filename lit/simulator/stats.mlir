// 64 threads make two warps. The counts follow from 32-byte sectors, and 32 banks of four bytes.
// RUN: gpu-opt run %s --device=sim:sm_80 --stats 2>&1 | FileCheck %s
// RUN: gpu-opt run %s --device=sim:sm_80 --stats=%t.json && %python -m json.tool %t.json | FileCheck %s --check-prefix=JSON
// RUN: not gpu-opt run %s --device=cpu --stats 2>&1 | FileCheck %s --check-prefix=CPU
// CPU: only the simulator has `--stats`

// CHECK: kernel `main_kernel`, 1 launch
// CHECK: global memory 256 bytes read, 128 written
// CHECK: workgroup memory 128 bytes read, 256 written
// JSON: "version": 1
// JSON: "name": "main_kernel"
// JSON: "transactions": 72,
// JSON-NEXT: "least_transactions": 12,
// JSON-NEXT: "bank_conflicts": 92,
!tile = memref<64x32xf32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %in = gpu.alloc host_shared () : memref<64x8xf32>
  %out = gpu.alloc host_shared () : memref<64xf32>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) workgroup(%tile: !tile) {
    // Each lane has a sector of its own, where four would do for a warp.
    // CHECK: transactions 72, where 12 is the least possible
    // CHECK-NEXT: 56 at {{.*}}stats.mlir:[[#@LINE+1]]
    %value = memref.load %in[%t, %c0] : memref<64x8xf32>
    // All of a warp's lanes want bank 0.
    // CHECK: bank conflicts 92
    // CHECK-NEXT: 62 at {{.*}}stats.mlir:[[#@LINE+1]]
    memref.store %value, %tile[%t, %c0] : !tile
    gpu.barrier
    %parity = arith.andi %t, %c1 : index
    %is_even = arith.cmpi eq, %parity, %c0 : index
    // CHECK: divergence 2 of 2 branches
    scf.if %is_even {
      %next = arith.addi %t, %c1 : index
      %other = memref.load %tile[%next, %c0] : !tile
      memref.store %other, %out[%t] : memref<64xf32>
    }
    gpu.terminator
  }
  return
}
