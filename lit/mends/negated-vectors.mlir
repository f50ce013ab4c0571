// The first row chooses between the bits of 1, 2, 3 and 4 and those of 8, and all that is chosen is negated.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( -1, -8, -3, -8 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %words = gpu.alloc host_shared () : memref<3x4xi32>
  %floats = arith.constant dense<[[-1.0, 1.0, -1.0, 1.0], [1.0, 2.0, 3.0, 4.0], [8.0, 8.0, 8.0, 8.0]]> : vector<3x4xf32>
  %values = arith.bitcast %floats : vector<3x4xf32> to vector<3x4xi32>
  vector.store %values, %words[%c0, %c0] : memref<3x4xi32>, vector<3x4xi32>
  %results = gpu.alloc host_shared () : memref<4xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %tested = vector.load %words[%c0, %c0] : memref<3x4xi32>, vector<4xi32>
    %these = vector.load %words[%c1, %c0] : memref<3x4xi32>, vector<4xi32>
    %those = vector.load %words[%c2, %c0] : memref<3x4xi32>, vector<4xi32>
    %zeros = arith.constant dense<0> : vector<4xi32>
    %is_negative = arith.cmpi slt, %tested, %zeros : vector<4xi32>
    %ones = arith.constant dense<1> : vector<4xi32>
    %marked = arith.ori %these, %ones : vector<4xi32>
    %bits = arith.select %is_negative, %marked, %those : vector<4xi1>, vector<4xi32>
    %chosen = arith.bitcast %bits : vector<4xi32> to vector<4xf32>
    %negated = arith.negf %chosen : vector<4xf32>
    vector.store %negated, %results[%c0] : memref<4xf32>, vector<4xf32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<4xf32>, vector<4xf32>
  vector.print %all : vector<4xf32>
  return
}
