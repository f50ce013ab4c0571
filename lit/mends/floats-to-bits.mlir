// As an `i1`, 0.0 is 0, unsigned 1.0 is set, and so is signed -1.0.
// RUN: %check-mend run --device=sim:sm_80 -O0
// RUN: %check-on-both-vendors
// CHECK: 0 1 0 1
func.func @main() {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %number = arith.index_cast %t : index to i32
    %zero = arith.sitofp %number : i32 to f32
    %step = arith.constant 1.0 : f32
    %one = arith.addf %zero, %step : f32
    %minus_one = arith.subf %zero, %step : f32
    %bit0 = arith.fptoui %zero : f32 to i1
    %bit1 = arith.fptoui %one : f32 to i1
    %bit2 = arith.fptosi %zero : f32 to i1
    %bit3 = arith.fptosi %minus_one : f32 to i1
    %word0 = arith.extui %bit0 : i1 to i32
    %word1 = arith.extui %bit1 : i1 to i32
    %word2 = arith.extui %bit2 : i1 to i32
    %word3 = arith.extui %bit3 : i1 to i32
    gpu.printf "%d %d %d %d\n", %word0, %word1, %word2, %word3 : i32, i32, i32, i32
    gpu.terminator
  }
  return
}
