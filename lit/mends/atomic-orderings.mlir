// An update that releases and acquires must say so, or have fences that do.
// RUN: %check-mend --target=sm_90 --emit=asm
// CHECK: {{.*(fence|atom)}}.acq_rel{{.*}}
gpu.module @kernels {
  llvm.func @k(%counter: !llvm.ptr, %step: i32) attributes {gpu.kernel} {
    %old = llvm.atomicrmw add %counter, %step acq_rel : !llvm.ptr, i32
    llvm.return
  }
}
