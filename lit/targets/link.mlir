// The same helper linked in every way: as a file, and as a resource in the IR, for both vendors.
// RUN: printf 'define float @triple(float %%%%x) {\n %%%%y = fmul float %%%%x, 3.0\n ret float %%%%y\n}\n' > '%t helper.ll'
// RUN: llvm-as '%t helper.ll' -o %t.bc
// RUN: gpu-opt %s --target=gfx942,sm_80 --link='%t helper.ll' --emit=asm | FileCheck %s
// RUN: gpu-opt %s --target=gfx942,sm_80 --gpu-module-to-binary='l=%t.bc format=isa' | %describe | FileCheck %s
// RUN: { cat %s; printf '{-# dialect_resources: {builtin: {helper: "0x04000000%%s"}} #-}' $(od -An -v -tx1 %t.bc | tr -d ' \n'); } > %t.mlir
// RUN: gpu-opt %t.mlir --gpu-compile --format=isa -o %t.out && %describe < %t.out | FileCheck %s
// RUN: mlir-translate --mlir-to-llvmir %t.out -o /dev/null
// RUN: not gpu-opt %s --gpu-compile 2>&1 | FileCheck %s --check-prefix=ABSENT

// CHECK: v_mul_f32{{.*}} 0x40400000
// CHECK: mul.rn.f32 {{.*}} 0f40400000

// ABSENT: [[#@LINE+1]]:1: error: the link entry `dense_resource<helper>` names a resource that this file does not hold
gpu.module @kernels [#rocdl.target<chip = "gfx942", link = [dense_resource<helper> : tensor<1xi8>]>,
                     #nvvm.target<chip = "sm_80", link = [dense_resource<helper> : tensor<1xi8>]>] {
  func.func private @triple(f32) -> f32
  gpu.func @apply(%buffer: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %x = memref.load %buffer[%i] : memref<256xf32>
    %y = func.call @triple(%x) : (f32) -> f32
    memref.store %y, %buffer[%i] : memref<256xf32>
    gpu.return
  }
}
