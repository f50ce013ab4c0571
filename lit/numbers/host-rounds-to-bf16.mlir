// RUN: gpu-opt run %s --device=cpu | FileCheck %s --match-full-lines
// 257 is a tie, which goes to the even 256. The double is just above it.
// CHECK: 256
// CHECK-NEXT: 258
func.func @show(%short: bf16) {
  %single = arith.extf %short : bf16 to f32
  vector.print %single : f32
  return
}

func.func @round(%single: f32, %double: f64) attributes {no_inline} {
  %first = arith.truncf %single : f32 to bf16
  %second = arith.truncf %double : f64 to bf16
  func.call @show(%first) : (bf16) -> ()
  func.call @show(%second) : (bf16) -> ()
  return
}

func.func @main() {
  %single = arith.constant 257.0 : f32
  %double = arith.constant 257.000000001 : f64
  func.call @round(%single, %double) : (f32, f64) -> ()
  return
}
