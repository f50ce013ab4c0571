// RUN: %check-on-both-vendors
// Lanes that are masked off do not count: the largest of -7, -3 and -5, and the smallest of three infinities.
// CHECK: ( -3, inf, -3, -3 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %row = gpu.alloc host_shared () : memref<8xf32>
  %length = gpu.alloc host_shared () : memref<1xindex>
  %out = gpu.alloc host_shared () : memref<4xf32>
  %data = arith.constant dense<[-7.0, -3.0, -5.0, 9.0, 0x7F800000, 0x7F800000, 0x7F800000, 1.0]> : vector<8xf32>
  vector.store %data, %row[%c0] : memref<8xf32>, vector<8xf32>
  memref.store %c3, %length[%c0] : memref<1xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %n = memref.load %length[%c0] : memref<1xindex>
    %live = vector.create_mask %n : vector<4xi1>
    %scores = vector.load %row[%c0] : memref<8xf32>, vector<4xf32>
    %costs = vector.load %row[%c4] : memref<8xf32>, vector<4xf32>
    %floor = arith.constant 0xFF800000 : f32
    %top = vector.mask %live { vector.reduction <maximumf>, %scores : vector<4xf32> into f32 } : vector<4xi1> -> f32
    %low = vector.mask %live { vector.reduction <minimumf>, %costs : vector<4xf32> into f32 } : vector<4xi1> -> f32
    %multi = vector.mask %live { vector.multi_reduction <maximumf>, %scores, %floor [0] : vector<4xf32> to f32 } : vector<4xi1> -> f32
    %num = vector.mask %live { vector.reduction <maxnumf>, %scores : vector<4xf32> into f32 } : vector<4xi1> -> f32
    memref.store %top, %out[%c0] : memref<4xf32>
    memref.store %low, %out[%c1] : memref<4xf32>
    memref.store %multi, %out[%c2] : memref<4xf32>
    memref.store %num, %out[%c3] : memref<4xf32>
    gpu.terminator
  }
  %got = vector.load %out[%c0] : memref<4xf32>, vector<4xf32>
  vector.print %got : vector<4xf32>
  return
}
