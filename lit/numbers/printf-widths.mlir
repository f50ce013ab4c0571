// RUN: %check-on-both-vendors
// An argument is converted to what its conversion reads, and extended as that conversion's sign says.
// CHECK: -3 253 fd 7 -5 1 200 |  -5| 0.5
func.func @main() {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %byte = arith.constant -3 : i8
    %index = arith.constant 7 : index
    %word = arith.constant -5 : i32
    %bit = arith.constant true
    %large = arith.constant 200 : i8
    %unsigned = builtin.unrealized_conversion_cast %large : i8 to ui8
    %four = arith.constant 4 : i64
    %half = arith.constant 0.5 : f16
    gpu.printf "%d %u %x %d %lld %d %d |%*d| %g\n", %byte, %byte, %byte, %index, %word, %bit, %unsigned, %four, %word, %half
        : i8, i8, i8, index, i32, i1, ui8, i64, i32, f16
    gpu.terminator
  }
  return
}
