// A matrix product on tensors. "From tensors to a kernel" in docs/running.md runs it on a GPU.

// The caller supplies the result's tensor, so bufferizing allocates nothing.
func.func private @multiply(%a: tensor<2x3xf32>, %b: tensor<3x2xf32>, %out: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %zero = arith.constant 0.0 : f32
  %zeros = linalg.fill ins(%zero : f32) outs(%out : tensor<2x2xf32>) -> tensor<2x2xf32>
  %product = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x2xf32>) outs(%zeros : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %product : tensor<2x2xf32>
}

func.func @main() {
  // Both the host and the GPU can reach this memory.
  %a = gpu.alloc host_shared () : memref<2x3xf32>
  %b = gpu.alloc host_shared () : memref<3x2xf32>
  %out = gpu.alloc host_shared () : memref<2x2xf32>
  %first = arith.constant 0 : index
  %left = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : vector<2x3xf32>
  %right = arith.constant dense<[[1.0, 0.0], [0.0, 1.0], [10.0, 100.0]]> : vector<3x2xf32>
  vector.store %left, %a[%first, %first] : memref<2x3xf32>, vector<2x3xf32>
  vector.store %right, %b[%first, %first] : memref<3x2xf32>, vector<3x2xf32>

  %ta = bufferization.to_tensor %a restrict : memref<2x3xf32> to tensor<2x3xf32>
  %tb = bufferization.to_tensor %b restrict : memref<3x2xf32> to tensor<3x2xf32>
  %tout = bufferization.to_tensor %out restrict writable : memref<2x2xf32> to tensor<2x2xf32>
  %product = call @multiply(%ta, %tb, %tout) : (tensor<2x3xf32>, tensor<3x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>

  %padding = arith.constant 0.0 : f32
  %printed = vector.transfer_read %product[%first, %first], %padding : tensor<2x2xf32>, vector<2x2xf32>
  vector.print %printed : vector<2x2xf32>
  return
}
