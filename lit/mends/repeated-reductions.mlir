// Twice, 96 threads sum what each has: 96 ones, and then 96 times 96.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: ( 9216, 9216, 9216, 9216 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %results = gpu.alloc host_shared () : memref<96xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %c2 = arith.constant 2 : index
    %one = arith.constant 1 : i32
    %result = scf.for %i = %c0 to %c2 step %c1 iter_args(%own = %one) -> i32 {
      %sum = gpu.all_reduce add %own uniform {} : (i32) -> i32
      scf.yield %sum : i32
    }
    memref.store %result, %results[%tx] : memref<96xi32>
    gpu.terminator
  }
  %first = vector.load %results[%c0] : memref<96xi32>, vector<4xi32>
  vector.print %first : vector<4xi32>
  return
}
