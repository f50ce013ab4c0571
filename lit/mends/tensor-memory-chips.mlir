// ptxas takes tensor memory on each of these chips.
// RUN: %check-mend --target=sm_100f --emit=asm
// RUN: %check-mend --target=sm_103a --emit=asm
// RUN: %check-mend --target=sm_110a --emit=asm
// CHECK: tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;
gpu.module @kernels {
  llvm.mlir.global internal @place() {addr_space = 3 : i32, alignment = 16} : i32
  gpu.func @reserve() kernel {
    %place = llvm.mlir.addressof @place : !llvm.ptr<3>
    %columns = arith.constant 64 : i32
    nvvm.tcgen05.alloc %place, %columns : !llvm.ptr<3>, i32
    nvvm.tcgen05.relinquish_alloc_permit
    gpu.return
  }
}
