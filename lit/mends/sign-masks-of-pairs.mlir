// Each negative element of a pair loses its top bit, and the others become 9.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 2147483647, 9, 9, 2147483646 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %words = gpu.alloc host_shared () : memref<3x4xi32>
  %values = arith.constant dense<[[-1, 5, 6, -2], [-1, 5, 6, -2], [9, 9, 9, 9]]> : vector<3x4xi32>
  vector.store %values, %words[%c0, %c0] : memref<3x4xi32>, vector<3x4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %start = arith.muli %tx, %c2 : index
    %tested = vector.load %words[%c0, %start] : memref<3x4xi32>, vector<2xi32>
    %pair = vector.load %words[%c1, %start] : memref<3x4xi32>, vector<2xi32>
    %others = vector.load %words[%c2, %start] : memref<3x4xi32>, vector<2xi32>
    %zeros = arith.constant dense<0> : vector<2xi32>
    %mask = arith.constant dense<0x7fffffff> : vector<2xi32>
    %is_negative = arith.cmpi slt, %tested, %zeros : vector<2xi32>
    %masked = arith.andi %pair, %mask : vector<2xi32>
    %result = arith.select %is_negative, %masked, %others : vector<2xi1>, vector<2xi32>
    vector.store %result, %words[%c0, %start] : memref<3x4xi32>, vector<2xi32>
    gpu.terminator
  }
  %all = vector.load %words[%c0, %c0] : memref<3x4xi32>, vector<4xi32>
  vector.print %all : vector<4xi32>
  return
}
