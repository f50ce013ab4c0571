// RUN: %check-on-both-vendors
!odd = memref<4xi32, strided<[2], offset: 1>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = gpu.alloc host_shared () : memref<8xi32>
  %values = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xi32>
  vector.store %values, %a[%c0] : memref<8xi32>, vector<8xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %odd = memref.subview %a[1] [4] [2] : memref<8xi32> to !odd
    %mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>
    %other = arith.constant dense<[-1, -2, -3, -4]> : vector<4xi32>
    // CHECK: ( 1, -2, 5, 7 )
    %masked = vector.maskedload %odd[%c0], %mask, %other : !odd, vector<4xi1>, vector<4xi32> into vector<4xi32>
    vector.print %masked : vector<4xi32>
    // CHECK-NEXT: ( 1, -2, 3, 5 )
    %expanded = vector.expandload %odd[%c0], %mask, %other : !odd, vector<4xi1>, vector<4xi32> into vector<4xi32>
    vector.print %expanded : vector<4xi32>

    // Both masks count.
    // CHECK-NEXT: ( 3, -2, 1, -4 )
    %at = arith.constant dense<[3, 2, 1, 0]> : vector<4xi32>
    %outer = arith.constant dense<[true, true, true, false]> : vector<4xi1>
    %gathered = vector.mask %outer {
      vector.gather %a[%c0] [%at], %mask, %other : memref<8xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
    } : vector<4xi1> -> vector<4xi32>
    vector.print %gathered : vector<4xi32>

    // CHECK-NEXT: ( 0, -4, 2, -3, 4, 5, 6, -1 )
    vector.scatter %odd[%c0] [%at], %mask, %other : !odd, vector<4xi32>, vector<4xi1>, vector<4xi32>
    %scattered = vector.load %a[%c0] : memref<8xi32>, vector<8xi32>
    vector.print %scattered : vector<8xi32>
    // CHECK-NEXT: ( 0, -1, 2, -3, 4, -4, 6, -1 )
    vector.compressstore %odd[%c0], %mask, %other : !odd, vector<4xi1>, vector<4xi32>
    %compressed = vector.load %a[%c0] : memref<8xi32>, vector<8xi32>
    vector.print %compressed : vector<8xi32>

    // Each element of a vector lands where a scalar load finds it.
    // CHECK-NEXT: -3 -3
    %nibbles = memref.alloca() : memref<4xi4>
    %triples = memref.alloca() : memref<4xi24>
    %small = arith.trunci %other : vector<4xi32> to vector<4xi4>
    %medium = arith.trunci %other : vector<4xi32> to vector<4xi24>
    vector.store %small, %nibbles[%c0] : memref<4xi4>, vector<4xi4>
    vector.store %medium, %triples[%c0] : memref<4xi24>, vector<4xi24>
    %nibble = memref.load %nibbles[%c2] : memref<4xi4>
    %triple = memref.load %triples[%c2] : memref<4xi24>
    gpu.printf "%d %d\n", %nibble, %triple : i4, i24

    // A transfer of one element, of none, and of one repeated.
    // CHECK-NEXT: ( 2 )
    // CHECK-NEXT: ( ( 2, 2 ), ( 2, 2 ) )
    %pad = arith.constant 77 : i32
    %single = vector.transfer_read %a[%c2], %pad : memref<8xi32>, vector<i32>
    vector.transfer_write %single, %a[%c0] : vector<i32>, memref<8xi32>
    %one = vector.transfer_read %a[%c0], %pad : memref<8xi32>, vector<1xi32>
    vector.print %one : vector<1xi32>
    %repeated = vector.transfer_read %a[%c0], %pad {in_bounds = [true, true], permutation_map = affine_map<(i) -> (0, 0)>}
        : memref<8xi32>, vector<2x2xi32>
    vector.print %repeated : vector<2x2xi32>
    gpu.terminator
  }
  return
}
