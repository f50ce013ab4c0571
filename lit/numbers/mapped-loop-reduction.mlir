// RUN: %check-on-both-vendors
// A loop mapped to threads adds 64 ones to a start value of 1000.
// CHECK: 1064
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1 : i32
  %start = arith.constant 1000 : i32
  %ones = gpu.alloc host_shared () : memref<64xi32>
  %total = gpu.alloc host_shared () : memref<1xi32>
  linalg.fill ins(%one : i32) outs(%ones : memref<64xi32>)
  scf.parallel (%row) = (%c0) to (%c1) step (%c1) {
    %sum = scf.parallel (%i) = (%c0) to (%c64) step (%c1) init (%start) -> i32 {
      %v = memref.load %ones[%i] : memref<64xi32>
      scf.reduce(%v : i32) {
      ^bb0(%l: i32, %r: i32):
        %s = arith.addi %l, %r : i32
        scf.reduce.return %s : i32
      }
    } {mapping = [#gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
    memref.store %sum, %total[%row] : memref<1xi32>
    scf.reduce
  } {mapping = [#gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
  %got = memref.load %total[%c0] : memref<1xi32>
  vector.print %got : i32
  return
}
