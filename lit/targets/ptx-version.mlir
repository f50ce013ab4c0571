// The version is the oldest that suits the chip, raised if an instruction needs more.
// RUN: gpu-opt %inputs/fill.mlir --target=sm_70,sm_80,sm_90a,sm_120 --emit=asm | FileCheck %s
// CHECK: .version 6.3
// CHECK: .version 7.0
// CHECK: .version 8.0
// CHECK: .version 8.7

// RUN: gpu-opt %s --target=sm_80 --deny-warnings | %describe | FileCheck %s --check-prefix=RAISED
// RUN: not gpu-opt %s --target='#nvvm.target<chip = "sm_80", features = "+ptx70">' 2>&1 | FileCheck %s --check-prefix=FIXED
// RAISED: .version 8.0

// The default chip is one that the toolkit has, and one that it lacks is named.
// RUN: gpu-opt %inputs/fill.mlir --target='#nvvm.target' | %describe | FileCheck %s --check-prefix=DEFAULT
// DEFAULT: .target sm_75
// DEFAULT: #gpu.object<#nvvm.target, properties = {chip = "sm_75"}
// RUN: not gpu-opt %inputs/fill.mlir --target=sm_70 2>&1 | FileCheck %s --check-prefix=OLD
// OLD: fill.mlir:2:1: error: this toolkit's ptxas cannot assemble for sm_70

gpu.module @kernels {
  llvm.func @wait(%barrier: !llvm.ptr<3>, %out: !llvm.ptr) attributes {gpu.kernel} {
    // FIXED: [[#@LINE+1]]:13: error: ptxas failed for sm_80: {{.*}}requires PTX ISA .version 7.1
    %done = llvm.inline_asm has_side_effects "{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [$1], 0; selp.u32 $0, 1, 0, p; }", "=r,l" %barrier : (!llvm.ptr<3>) -> i32
    llvm.store %done, %out : i32, !llvm.ptr
    llvm.return
  }
}
