// The first block waits for the last, which must be started meanwhile.
// RUN: %check-fault
// MENDED: seen 1
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c39 = arith.constant 39 : index
  %c40 = arith.constant 40 : index
  %flag = gpu.alloc () : memref<1xi32>
  %unset = arith.constant 0 : i32
  gpu.memset %flag, %unset : memref<1xi32>, i32
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c40, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %waits = arith.cmpi eq, %b, %c0 : index
    %signals = arith.cmpi eq, %b, %c39 : index
    scf.if %waits {
      %seen = scf.while : () -> i32 {
        // CHECK: .mlir:[[#@LINE+1]]:{{.*}} error: deadlock: this waits for a change that no thread can make
        %value = memref.atomic_rmw maxs %zero, %flag[%c0] : (i32, memref<1xi32>) -> i32
        %is_unset = arith.cmpi eq, %value, %zero : i32
        scf.condition(%is_unset) %value : i32
      } do {
      ^bb0(%value: i32):
        scf.yield
      }
      gpu.printf "seen %d\n", %seen : i32
    }
    scf.if %signals {
      %old = memref.atomic_rmw addi %one, %flag[%c0] : (i32, memref<1xi32>) -> i32 // mends
    }
    gpu.terminator
  }
  return
}
