// RUN: %check-on-both-vendors
// All 8 lanes run shuffles of width 3, so they work in segments of 4, whose last lanes take no part. Where there is no
// source a lane keeps its value, shown here as negative; no offset reaches past a segment, not even one of 32.
// CHECK: ( 11, 12, -12, -13, 15, 16, -16, -17 )
// CHECK-NEXT: ( -10, -11, -12, -13, -14, -15, -16, -17 )
// CHECK-NEXT: ( -10, 10, 11, 12, -14, 14, 15, 16 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %out = gpu.alloc host_shared () : memref<3x8xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%t, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %three = arith.constant 3 : i32
    %four = arith.constant 4 : i32
    %ten = arith.constant 10 : i32
    %far = arith.constant 32 : i32
    %lane = arith.index_cast %t : index to i32
    %own = arith.addi %lane, %ten : i32
    %value0, %valid0 = gpu.shuffle down %own, %one, %three : i32
    %negated0 = arith.subi %zero, %value0 : i32
    %shown0 = arith.select %valid0, %value0, %negated0 : i32
    memref.store %shown0, %out[%c0, %t] : memref<3x8xi32>
    %value1, %valid1 = gpu.shuffle xor %own, %far, %four : i32
    %negated1 = arith.subi %zero, %value1 : i32
    %shown1 = arith.select %valid1, %value1, %negated1 : i32
    memref.store %shown1, %out[%c1, %t] : memref<3x8xi32>
    %value2, %valid2 = gpu.shuffle up %own, %one, %four : i32
    %negated2 = arith.subi %zero, %value2 : i32
    %shown2 = arith.select %valid2, %value2, %negated2 : i32
    memref.store %shown2, %out[%c2, %t] : memref<3x8xi32>
    gpu.terminator
  }
  scf.for %n = %c0 to %c3 step %c1 {
    %row = vector.load %out[%n, %c0] : memref<3x8xi32>, vector<8xi32>
    vector.print %row : vector<8xi32>
  }
  return
}
