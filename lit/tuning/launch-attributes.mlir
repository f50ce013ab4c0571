// A block size that folds is a launch bound, and a launch's tuning attributes reach its kernel.
// RUN: gpu-opt %s --target=gfx942 --emit=object -o %t.hsaco --report 2>&1 | FileCheck %s
// RUN: llvm-readelf --notes %t.hsaco | FileCheck %s --check-prefix=NOTE
// RUN: gpu-opt %s --target=sm_80 --emit=asm | FileCheck %s --check-prefix=PTX
// CHECK: {{^ +}}fill_kernel {{.*}} aligned,noalias
// NOTE: .max_flat_workgroup_size: 192
// PTX: .maxntid 192, 1, 1
// PTX: .maxnreg 40
func.func @fill(%x: memref<96xf32>, %a: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = memref.dim %x, %c0 : memref<96xf32>
  %threads = affine.apply affine_map<(n) -> (2 * n)>(%size)
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    memref.store %a, %x[%bx] : memref<96xf32>
    gpu.terminator
  } {gpu_opt.assume = "noalias,aligned", gpu_opt.max_registers = 40}
  return
}
