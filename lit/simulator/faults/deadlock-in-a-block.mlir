// The first thread waits for the last. Its spinning must not starve that one.
// RUN: %check-fault
// MENDED: seen 1
!flag = memref<1xi32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c127 = arith.constant 127 : index
  %c128 = arith.constant 128 : index
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1)
             workgroup(%flag: !flag) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %waits = arith.cmpi eq, %t, %c0 : index
    %signals = arith.cmpi eq, %t, %c127 : index
    scf.if %waits {
      memref.store %zero, %flag[%c0] : !flag
    }
    gpu.barrier
    scf.if %waits {
      %seen = scf.while : () -> i32 {
        // CHECK: .mlir:[[#@LINE+1]]:{{.*}} error: deadlock: this waits for a change that no thread can make
        %value = memref.atomic_rmw maxs %zero, %flag[%c0] : (i32, !flag) -> i32
        %is_unset = arith.cmpi eq, %value, %zero : i32
        scf.condition(%is_unset) %value : i32
      } do {
      ^bb0(%value: i32):
        scf.yield
      }
      gpu.printf "seen %d\n", %seen : i32
    }
    scf.if %signals {
      %old = memref.atomic_rmw addi %one, %flag[%c0] : (i32, !flag) -> i32 // mends
    }
    gpu.terminator
  }
  return
}
