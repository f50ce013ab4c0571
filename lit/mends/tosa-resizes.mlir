// The positions are -1/4, 1/4, 3/4 and 5/4, and the edges repeat. Integers come out times the scales, which are 1 and 4.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: [40, 50, 70, 80]
func.func @main() -> tensor<4xi32> {
  %image = "tosa.const"() {values = dense<[[[[10], [20]]]]> : tensor<1x1x2x1xi8>} : () -> tensor<1x1x2x1xi8>
  %scale = tosa.const_shape {values = dense<[1, 1, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %offset = tosa.const_shape {values = dense<[0, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %border = tosa.const_shape {values = dense<[0, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %wide = tosa.resize %image, %scale, %offset, %border {mode = BILINEAR}
    : (tensor<1x1x2x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x4x1xi32>
  %row = tensor.collapse_shape %wide [[0, 1, 2, 3]] : tensor<1x1x4x1xi32> into tensor<4xi32>
  return %row : tensor<4xi32>
}
