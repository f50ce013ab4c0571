// Nothing before the branch belongs to the reduction. What LLVM takes into whole-wave mode there depends on which
// values share a register, so the test looks for the switch to that mode.
// RUN: %check-mend --target=gfx1100 --emit=asm
// CHECK: k:
// CHECK-NOT: {{.*}}s_or_saveexec_b32 {{.*}}, -1
// CHECK: {{.*}}s_cbranch_execz {{.*}}
gpu.module @kernels {
  gpu.func @k(%in: memref<6x32xi64>, %out: memref<32xi64>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %t = gpu.thread_id x
    %x = memref.load %in[%c0, %t] : memref<6x32xi64>
    %y = memref.load %in[%c1, %t] : memref<6x32xi64>
    %words = vector.load %in[%c2, %t] : memref<6x32xi64>, vector<4xi64>
    %kept = arith.trunci %x : i64 to i16
    %own = arith.trunci %y : i64 to i16
    %bits = arith.trunci %words : vector<4xi64> to vector<4xi1>
    %skips = vector.reduction <add>, %bits : vector<4xi1> into i1
    %chosen = scf.if %skips -> i16 {
      scf.yield %kept : i16
    } else {
      %limit = arith.constant 8192 : i16
      %bounded = arith.minui %limit, %own : i16
      %least = gpu.subgroup_reduce minsi %bounded : (i16) -> i16
      scf.yield %least : i16
    }
    %result = arith.extui %chosen : i16 to i64
    memref.store %result, %out[%t] : memref<32xi64>
    gpu.return
  }
}
