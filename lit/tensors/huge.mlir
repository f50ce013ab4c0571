// RUN: gpu-opt run %s --device=cpu | FileCheck %s --match-full-lines
// CHECK: 1
// CHECK-NEXT: {{\[}}[0, 0], [0, 1]]

// Writes 2^31 + 4,096 bytes, of which only the last is not 0, and then finds that one.
func.func private @marked() -> tensor<524289x4096xi8> {
  %last = arith.constant 2147487743 : index
  %all = tensor.generate {
  ^body(%i: index, %j: index):
    %position = affine.apply affine_map<(i, j) -> (i * 4096 + j)>(%i, %j)
    %is_last = arith.cmpi eq, %position, %last : index
    %byte = arith.extui %is_last : i1 to i8
    tensor.yield %byte : i8
  } : tensor<524289x4096xi8>
  return %all : tensor<524289x4096xi8>
}

func.func @main() -> (tensor<i8>, tensor<2x2xi8>) {
  // A branch keeps the tensor in memory.
  %true = arith.constant true
  %all = scf.if %true -> tensor<524289x4096xi8> {
    %own = func.call @marked() : () -> tensor<524289x4096xi8>
    scf.yield %own : tensor<524289x4096xi8>
  } else {
    %none = tensor.empty() : tensor<524289x4096xi8>
    scf.yield %none : tensor<524289x4096xi8>
  }
  %zero = arith.constant dense<0> : tensor<i8>
  %sum = linalg.reduce { arith.addi } ins(%all : tensor<524289x4096xi8>) outs(%zero : tensor<i8>) dimensions = [0, 1]
  %corner = tensor.extract_slice %all[524287, 4094] [2, 2] [1, 1] : tensor<524289x4096xi8> to tensor<2x2xi8>
  return %sum, %corner : tensor<i8>, tensor<2x2xi8>
}
