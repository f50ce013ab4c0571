// A trap that is followed by other blocks makes the back end skip the expansion of their 64-bit additions.
// RUN: %check-mend --target=gfx1100 --emit=asm
// CHECK-DAG: s_trap 2
// CHECK-DAG: v_add_co_ci_u32{{.*}}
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
