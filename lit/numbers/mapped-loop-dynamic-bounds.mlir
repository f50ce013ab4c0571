// Row i has i + 1 turns, a bound that only the outer loop knows. The nest still runs on the device.
// RUN: %check-on-both-vendors
// RUN: gpu-opt %s --target=gfx942 | grep gpu.launch_func
// CHECK: ( ( 1, 0, 0 ), ( 2, 2, 0 ), ( 3, 3, 3 ) )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zeros = arith.constant dense<0> : vector<3x3xi32>
  %m = gpu.alloc host_shared () : memref<3x3xi32>
  vector.store %zeros, %m[%c0, %c0] : memref<3x3xi32>, vector<3x3xi32>
  scf.parallel (%i) = (%c0) to (%c3) step (%c1) {
    %length = arith.addi %i, %c1 : index
    scf.parallel (%j) = (%c0) to (%length) step (%c1) {
      %x = arith.index_cast %length : index to i32
      memref.store %x, %m[%i, %j] : memref<3x3xi32>
      scf.reduce
    } {mapping = [#gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
    scf.reduce
  } {mapping = [#gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
  %all = vector.load %m[%c0, %c0] : memref<3x3xi32>, vector<3x3xi32>
  vector.print %all : vector<3x3xi32>
  return
}
