// The greatest of negative infinities is one of them, whether a lowering or the user names the conversion.
// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-mend run --device=sim:sm_80 '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// CHECK: [true]
func.func @main() -> tensor<1xi1> {
  %x = arith.constant dense<0xFF800000> : tensor<2xf32>
  %least = arith.constant dense<0xFF800000> : tensor<1xf32>
  %greatest = tosa.reduce_max %x {axis = 0 : i32} : (tensor<2xf32>) -> tensor<1xf32>
  %is_least = tosa.equal %greatest, %least : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
  return %is_least : tensor<1xi1>
}
