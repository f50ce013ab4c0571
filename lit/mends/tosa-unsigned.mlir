// RUN: %check-mend run --device=sim:sm_80
// CHECK: [1, 200]
//
// RUN: sed 's/tosa.identity/tosa.abs/' %s | not gpu-opt --target=sm_80 2>&1 | FileCheck %s --check-prefix=REFUSED
// REFUSED: <stdin>:[[#@LINE+3]]:{{.*}} error: TOSA does not define `tosa.abs` on unsigned integers
func.func @main() -> tensor<2xi32> {
  %bytes = "tosa.const"() {values = dense<[1, 200]> : tensor<2xui8>} : () -> tensor<2xui8>
  %same = tosa.identity %bytes : (tensor<2xui8>) -> tensor<2xui8>
  %words = tosa.cast %same : (tensor<2xui8>) -> tensor<2xi32>
  return %words : tensor<2xi32>
}
