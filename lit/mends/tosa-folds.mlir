// `true` is 1, and 0 times an infinity is a NaN. A row of dynamic count 1 is broadcast over a constant's two rows.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: [1, 1]
// CHECK-NEXT: [false, true]
// CHECK-NEXT: {{\[\[}}5, 5], [5, 5]]
func.func @main() -> (tensor<2xf32>, tensor<2xi1>, tensor<?x2xi32>) {
  %true = "tosa.const"() {values = dense<true> : tensor<2xi1>} : () -> tensor<2xi1>
  %ones = tosa.cast %true : (tensor<2xi1>) -> tensor<2xf32>

  %x = "tosa.const"() {values = dense<[0x7F800000, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %zero = "tosa.const"() {values = dense<0.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %shift = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %product = tosa.mul %x, %zero, %shift : (tensor<2xf32>, tensor<2xf32>, tensor<1xi8>) -> tensor<2xf32>
  %is_number = tosa.equal %product, %product : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>

  %count = arith.constant 1 : index
  %broadcast = call @add_zeros(%count) : (index) -> tensor<?x2xi32>
  return %ones, %is_number, %broadcast : tensor<2xf32>, tensor<2xi1>, tensor<?x2xi32>
}

func.func private @add_zeros(%count: index) -> tensor<?x2xi32> {
  %five = arith.constant 5 : i32
  %row = tensor.splat %five[%count] : tensor<?x2xi32>
  %zeros = "tosa.const"() {values = dense<0> : tensor<2x1xi32>} : () -> tensor<2x1xi32>
  %sum = tosa.add %zeros, %row : (tensor<2x1xi32>, tensor<?x2xi32>) -> tensor<?x2xi32>
  return %sum : tensor<?x2xi32>
}
