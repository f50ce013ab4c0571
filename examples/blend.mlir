// out = weight * a + b, four numbers to a thread.
!row = memref<4096xf32>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c256 = arith.constant 256 : index
  %two = arith.constant 2.0 : f32
  %a = gpu.alloc host_shared () : !row
  %b = gpu.alloc host_shared () : !row
  %out = gpu.alloc host_shared () : !row
  linalg.fill ins(%two : f32) outs(%a : !row)
  linalg.fill ins(%two : f32) outs(%b : !row)
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c256, %sy = %c1, %sz = %c1) {
    %thread = gpu.global_id x
    %i = arith.muli %thread, %c4 : index
    %weight = arith.constant dense<0.75> : vector<4xf32>
    %x = vector.load %a[%i] : !row, vector<4xf32>
    %y = vector.load %b[%i] : !row, vector<4xf32>
    %product = arith.mulf %weight, %x : vector<4xf32>
    %sum = arith.addf %product, %y : vector<4xf32>
    vector.store %sum, %out[%i] : !row, vector<4xf32>
    gpu.terminator
  }
  %first = vector.load %out[%c0] : !row, vector<4xf32>
  vector.print %first : vector<4xf32>
  return
}
