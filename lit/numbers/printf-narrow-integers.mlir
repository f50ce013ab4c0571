// RUN: %check-on-both-vendors
// Narrow integers are promoted, as in C.
// CHECK: 1 2 3 4
func.func @main() {
  %c1 = arith.constant 1 : index
  %i4 = arith.constant 4 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %a = arith.constant 1 : i8
    %b = arith.constant 2 : i8
    %c = arith.constant 3 : i16
    gpu.printf "%d %d %d %d\n", %a, %b, %c, %i4 : i8, i8, i16, i32
    gpu.terminator
  }
  return
}
