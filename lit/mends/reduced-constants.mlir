// Of 96 set bits, one at least is set.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: ( 1, 1, 1, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %results = gpu.alloc host_shared () : memref<96xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %set = arith.constant true
    %any = gpu.all_reduce or %set uniform {} : (i1) -> i1
    %result = arith.extui %any : i1 to i32
    memref.store %result, %results[%tx] : memref<96xi32>
    gpu.terminator
  }
  %first = vector.load %results[%c0] : memref<96xi32>, vector<4xi32>
  vector.print %first : vector<4xi32>
  return
}
