// mlir-opt 22.1.8: exit 0, no warning; vgpr_spill_count = 120 appears only inside the gpu.binary line
// Right: readable report, and an option to warn or fail on spills
// RUN: gpu-opt %s --gpu-module-to-binary 2>%t.err | %describe | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARNING < %t.err
// CHECK: gpu.binary {{.*}} vgpr_spill_count = {{[1-9]}}

gpu.module @kernels [#rocdl.target<chip = "gfx1100">] {
  // WARNING: [[#@LINE+2]]:3: warning: `reverse` spills 120 vector registers on gfx1100
  // WARNING: help: keep fewer values live at once, or give the kernel a smaller block
  llvm.func @reverse(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %p0 = llvm.getelementptr %out[0] : (!llvm.ptr) -> !llvm.ptr, f32
    %v0 = llvm.load volatile %p0 : !llvm.ptr -> vector<64xf32>
    %p1 = llvm.getelementptr %out[64] : (!llvm.ptr) -> !llvm.ptr, f32
    %v1 = llvm.load volatile %p1 : !llvm.ptr -> vector<64xf32>
    %p2 = llvm.getelementptr %out[128] : (!llvm.ptr) -> !llvm.ptr, f32
    %v2 = llvm.load volatile %p2 : !llvm.ptr -> vector<64xf32>
    %p3 = llvm.getelementptr %out[192] : (!llvm.ptr) -> !llvm.ptr, f32
    %v3 = llvm.load volatile %p3 : !llvm.ptr -> vector<64xf32>
    llvm.store volatile %v3, %p0 : vector<64xf32>, !llvm.ptr
    llvm.store volatile %v2, %p1 : vector<64xf32>, !llvm.ptr
    llvm.store volatile %v1, %p2 : vector<64xf32>, !llvm.ptr
    llvm.store volatile %v0, %p3 : vector<64xf32>, !llvm.ptr
    llvm.return
  }
}
