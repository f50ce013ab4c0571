// The product of 64 factors of -7, in 64 bits.
// RUN: %check-mend run --device=sim:gfx1201
// CHECK: ( 1843124298495784449, 1843124298495784449 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 64 : index
  %results = gpu.alloc host_shared () : memref<64xi64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %factor = arith.constant -7 : i64
    %result = gpu.all_reduce mul %factor uniform {} : (i64) -> i64
    memref.store %result, %results[%tx] : memref<64xi64>
    gpu.terminator
  }
  %first = vector.load %results[%c0] : memref<64xi64>, vector<2xi64>
  vector.print %first : vector<2xi64>
  return
}
