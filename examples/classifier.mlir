// softmax(relu(x @ w + b)), for any number of rows.
#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

func.func @main(%x: tensor<?x64xf32>, %w: tensor<64x48xf32>, %b: tensor<48xf32>) -> tensor<?x48xf32> {
  %first = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %first : tensor<?x64xf32>
  %room = tensor.empty(%rows) : tensor<?x48xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%room : tensor<?x48xf32>) -> tensor<?x48xf32>
  %product = linalg.matmul ins(%x, %w : tensor<?x64xf32>, tensor<64x48xf32>) outs(%zeros : tensor<?x48xf32>) -> tensor<?x48xf32>
  %active = linalg.generic {indexing_maps = [#all, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%product, %b : tensor<?x48xf32>, tensor<48xf32>) outs(%room : tensor<?x48xf32>) {
  ^body(%sum: f32, %bias: f32, %unused: f32):
    %biased = arith.addf %sum, %bias : f32
    %relu = arith.maximumf %biased, %zero : f32
    linalg.yield %relu : f32
  } -> tensor<?x48xf32>
  %chances = linalg.softmax dimension(1) ins(%active : tensor<?x48xf32>) outs(%room : tensor<?x48xf32>) -> tensor<?x48xf32>
  return %chances : tensor<?x48xf32>
}
