// mlir-opt 22.1.8: exit 0; the output differs on every run (LLVMIRToISATimeInMs and ISAToBinaryTimeInMs are in the IR)
// Right: byte-identical output for identical input
// RUN: gpu-opt %s --convert-scf-to-cf --convert-gpu-to-nvvm --convert-nvvm-to-llvm --reconcile-unrealized-casts --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: gpu.binary
// CHECK-NOT: TimeInMs

gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  gpu.func @softmax(%x: memref<64x128xf32>, %y: memref<64x128xf32>) kernel {
    %row = gpu.block_id x
    %col = gpu.thread_id x
    %v = memref.load %x[%row, %col] : memref<64x128xf32>
    %top = gpu.all_reduce maxnumf %v uniform {} : (f32) -> f32
    %d = arith.subf %v, %top : f32
    %e = math.exp %d : f32
    %sum = gpu.all_reduce add %e uniform {} : (f32) -> f32
    %p = arith.divf %e, %sum : f32
    memref.store %p, %y[%row, %col] : memref<64x128xf32>
    gpu.return
  }
}
