// mlir-opt 22.1.8: exit 0; emits objects without kernels, no message
// Right: the same, with a warning
// RUN: gpu-opt %s --gpu-module-to-binary 2>%t.err | %describe --allow-empty | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARNING < %t.err
// CHECK: gpu.binary @kernels

// WARNING: [[#@LINE+2]]:1: warning: this `gpu.module` has no kernel, so there is nothing in it to launch
// WARNING: help: mark the entry points `kernel`
gpu.module @kernels [#rocdl.target<chip = "gfx942">, #nvvm.target<chip = "sm_80">] {

}
