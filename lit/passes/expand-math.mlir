// The expansions are the same on the host, where their numbers can be checked.
// RUN: gpu-opt %s --emit=host-object -O0 -o %t.o && %run-host | FileCheck %s --match-full-lines
// RUN: gpu-opt %s --gpu-expand-math | FileCheck %s --check-prefix=GONE --implicit-check-not='math.{{ipowi|is|fpowi|ct[lt]z|absi}}'
// GONE: func.func @main

func.func @powers(%bases: vector<6xi32>, %exponents: vector<6xi32>, %x: vector<3xf32>, %n: vector<3xi64>) {
  // CHECK: ( 243, -8, 1, 0, -1, 1 )
  %integers = math.ipowi %bases, %exponents : vector<6xi32>
  vector.print %integers : vector<6xi32>
  // CHECK-NEXT: ( -8, 0.25, -1 )
  %floats = math.fpowi %x, %n : vector<3xf32>, vector<3xi64>
  vector.print %floats : vector<3xf32>
  return
}

func.func @classes(%x: vector<5xf32>, %bits: vector<2x2xi32>) {
  // CHECK-NEXT: ( 0, 0, 0, 1, 0 )
  // CHECK-NEXT: ( 1, 1, 1, 0, 0 )
  // CHECK-NEXT: ( 0, 0, 1, 0, 0 )
  %infinite = math.isinf %x : vector<5xf32>
  %finite = math.isfinite %x : vector<5xf32>
  %normal = math.isnormal %x : vector<5xf32>
  vector.print %infinite : vector<5xi1>
  vector.print %finite : vector<5xi1>
  vector.print %normal : vector<5xi1>
  // CHECK-NEXT: ( ( 32, 31 ), ( 26, 0 ) )
  // CHECK-NEXT: ( ( 32, 0 ), ( 3, 1 ) )
  // CHECK-NEXT: ( ( 0, 1 ), ( 40, 2 ) )
  %leading = math.ctlz %bits : vector<2x2xi32>
  %trailing = math.cttz %bits : vector<2x2xi32>
  %absolute = math.absi %bits : vector<2x2xi32>
  vector.print %leading : vector<2x2xi32>
  vector.print %trailing : vector<2x2xi32>
  vector.print %absolute : vector<2x2xi32>
  return
}

func.func @main() -> i32 {
  %bases = arith.constant dense<[3, -2, 7, 2, -1, 1]> : vector<6xi32>
  %exponents = arith.constant dense<[5, 3, 0, -1, -3, -9]> : vector<6xi32>
  %x = arith.constant dense<[-2.0, -2.0, -1.0]> : vector<3xf32>
  %n = arith.constant dense<[3, -2, 4294967297]> : vector<3xi64>
  call @powers(%bases, %exponents, %x, %n) : (vector<6xi32>, vector<6xi32>, vector<3xf32>, vector<3xi64>) -> ()
  %samples = arith.constant dense<[0.0, 0x00000001, -1.5, 0xFF800000, 0x7FC00000]> : vector<5xf32>
  %bits = arith.constant dense<[[0, 1], [40, -2]]> : vector<2x2xi32>
  call @classes(%samples, %bits) : (vector<5xf32>, vector<2x2xi32>) -> ()
  %status = arith.constant 0 : i32
  return %status : i32
}
