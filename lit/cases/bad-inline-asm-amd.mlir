// mlir-opt 22.1.8: exit 1; unlocated assembler error, then a misleading ld.lld emulation error
// Right: stop at the assembler error and point at the op
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    // CHECK: [[#@LINE+1]]:5: error: this inline asm is not valid for gfx942: invalid instruction
    llvm.inline_asm has_side_effects "not_an_instruction 1", "" : () -> ()
    llvm.return
  }
}
