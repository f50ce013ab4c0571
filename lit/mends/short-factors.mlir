// The masks must survive: 0xabcdef * 0x654321 + 5 is 74720826759375 + 5. The bytes of that are then swapped.
// RUN: %check-mend run --device=sim:gfx942
// RUN: %check-on-both-vendors
// RUN: gpu-opt run %s --device=sim:gfx1100 -O0 | FileCheck %s --match-full-lines
// CHECK: ( 74720826759380, -3163683849695461376 )
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %inputs = gpu.alloc host_shared () : memref<2x3xi64>
  %values = arith.constant dense<[0x77abcdef, 0x11654321, 5]> : vector<3xi64>
  %c0 = arith.constant 0 : index
  vector.store %values, %inputs[%c0, %c0] : memref<2x3xi64>, vector<3xi64>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %mask = arith.constant 0xffffff : i64
    %x = memref.load %inputs[%t, %c0] : memref<2x3xi64>
    %y = memref.load %inputs[%t, %c1] : memref<2x3xi64>
    %z = memref.load %inputs[%t, %c2] : memref<2x3xi64>
    %short_x = arith.andi %x, %mask : i64
    %short_y = arith.andi %y, %mask : i64
    %product = arith.muli %short_x, %short_y : i64
    %sum = arith.addi %product, %z : i64
    %swapped = llvm.intr.bswap(%sum) : (i64) -> i64
    memref.store %sum, %inputs[%t, %c0] : memref<2x3xi64>
    memref.store %swapped, %inputs[%t, %c1] : memref<2x3xi64>
    gpu.terminator
  }
  %results = vector.load %inputs[%c0, %c0] : memref<2x3xi64>, vector<2xi64>
  vector.print %results : vector<2xi64>
  return
}
