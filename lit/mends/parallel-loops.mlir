// Each block counts once, however many threads its inner loop has.
// RUN: %check-mend run --device=sim:sm_80 --convert-parallel-loops-to-gpu
// CHECK: 2
#blocks = #gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>
#threads = #gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %count = gpu.alloc host_shared () : memref<i32>
  %marks = gpu.alloc host_shared () : memref<2x8xi32>
  memref.store %zero, %count[] : memref<i32>
  scf.parallel (%block) = (%c0) to (%c2) step (%c1) {
    scf.parallel (%thread) = (%c0) to (%c8) step (%c1) {
      memref.store %one, %marks[%block, %thread] : memref<2x8xi32>
    } {mapping = [#threads]}
    %before = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
  } {mapping = [#blocks]}
  %total = memref.load %count[] : memref<i32>
  vector.print %total : i32
  return
}
