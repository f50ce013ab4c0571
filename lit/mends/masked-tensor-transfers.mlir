// The first two lanes are on. A read pads the others with -1, and a write leaves them alone.
// RUN: %check-mend run --device=sim:sm_80 --canonicalize --one-shot-bufferize
// CHECK: ( 1, 2, -1, -1 )
// CHECK-NEXT: ( 1, 2, 30, 40 )
// CHECK-NEXT: ( 5, 6, -1, -1 )
// CHECK-NEXT: ( ( 5, 6, -1, -1 ), ( 5, 6, -1, -1 ) )
// CHECK-NEXT: ( 7, 7, 7, 8 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = gpu.alloc host_shared () : memref<index>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %c2 = arith.constant 2 : index
    memref.store %c2, %count[] : memref<index>
    gpu.terminator
  }
  %two = memref.load %count[] : memref<index>
  %mask = vector.create_mask %two : vector<4xi1>
  %pad = arith.constant -1 : i32
  %source = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %old = arith.constant dense<[10, 20, 30, 40]> : tensor<4xi32>

  %padded = vector.transfer_read %source[%c0], %pad, %mask {in_bounds = [true]} : tensor<4xi32>, vector<4xi32>
  %copy = vector.transfer_write %padded, %old[%c0] {in_bounds = [true]} : vector<4xi32>, tensor<4xi32>
  %first = vector.transfer_read %copy[%c0], %pad {in_bounds = [true]} : tensor<4xi32>, vector<4xi32>
  vector.print %first : vector<4xi32>

  %whole = vector.transfer_read %source[%c0], %pad {in_bounds = [true]} : tensor<4xi32>, vector<4xi32>
  %writable = bufferization.alloc_tensor() copy(%old) : tensor<4xi32>
  %part = vector.mask %mask {
    vector.transfer_write %whole, %writable[%c0] {in_bounds = [true]} : vector<4xi32>, tensor<4xi32>
  } : vector<4xi1> -> tensor<4xi32>
  %second = vector.transfer_read %part[%c0], %pad {in_bounds = [true]} : tensor<4xi32>, vector<4xi32>
  vector.print %second : vector<4xi32>

  %values = arith.constant dense<[5, 6, 7, 8]> : vector<4xi32>
  %written = vector.transfer_write %values, %old[%c0] {in_bounds = [true]} : vector<4xi32>, tensor<4xi32>
  %third = vector.mask %mask {
    vector.transfer_read %written[%c0], %pad {in_bounds = [true]} : tensor<4xi32>, vector<4xi32>
  } : vector<4xi1> -> vector<4xi32>
  vector.print %third : vector<4xi32>

  %repeated = vector.mask %mask {
    vector.transfer_read %written[%c0], %pad {in_bounds = [true, true], permutation_map = affine_map<(i) -> (0, i)>}
      : tensor<4xi32>, vector<2x4xi32>
  } : vector<4xi1> -> vector<2x4xi32>
  vector.print %repeated : vector<2x4xi32>

  %sevens = arith.constant dense<7> : vector<4xi32>
  %blank = tensor.empty() : tensor<4xi32>
  %beneath = vector.transfer_write %values, %blank[%c0] {in_bounds = [true]} : vector<4xi32>, tensor<4xi32>
  %over = vector.mask %mask {
    vector.transfer_write %sevens, %beneath[%c0] {in_bounds = [true]} : vector<4xi32>, tensor<4xi32>
  } : vector<4xi1> -> tensor<4xi32>
  %last = vector.transfer_read %over[%c0], %pad {in_bounds = [true]} : tensor<4xi32>, vector<4xi32>
  vector.print %last : vector<4xi32>
  return
}
