// With another workaround off, the back end leaves a pseudo-instruction in this kernel. That must be an error.
// RUN: %check-mend --target=gfx1100 --emit=asm --without-mend=last-traps
// CHECK: {{.*}}error: LLVM failed while compiling for gfx1100: Unsupported instruction{{.*}}
gpu.module @kernels {
  llvm.func @guarded(%out: !llvm.ptr, %bad: i1, %step: i64) attributes {gpu.kernel} {
    llvm.cond_br %bad, ^trap, ^work
  ^trap:
    llvm.intr.trap
    llvm.unreachable
  ^work:
    %lane = rocdl.workitem.id.x : i32
    %slot = llvm.getelementptr %out[%lane] : (!llvm.ptr, i32) -> !llvm.ptr, i64
    %old = llvm.load %slot : !llvm.ptr -> i64
    %new = llvm.add %old, %step : i64
    llvm.store %new, %slot : i64, !llvm.ptr
    llvm.return
  }
}
