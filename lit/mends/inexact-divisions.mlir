// RUN: %check-mend run --device=sim:gfx942 -O1
// RUN: %check-on-both-vendors
// RUN: gpu-opt run %s --target=cpu:gfx942 -O0 | FileCheck %s --match-full-lines
// AMD's back end divides operands that it knows to be narrow as floats, and cuts the quotient to their width.
module attributes {gpu.container_module} {
gpu.module @kernels {
  func.func @signed(%a: i32, %b: i32) {
    %a8 = arith.trunci %a : i32 to i8
    %b8 = arith.trunci %b : i32 to i8
    %x = arith.extsi %a8 : i8 to i16
    %y = arith.extsi %b8 : i8 to i16
    %short = arith.divsi %x, %y : i16
    %a24 = arith.trunci %a : i32 to i24
    %b24 = arith.trunci %b : i32 to i24
    %p = arith.extsi %a24 : i24 to i32
    %q = arith.extsi %b24 : i24 to i32
    %word = arith.divsi %p, %q : i32
    %rest = arith.remsi %p, %q : i32
    %u = arith.extsi %a : i32 to i64
    %v = arith.extsi %b : i32 to i64
    %long = arith.divsi %u, %v : i64
    gpu.printf "%d %d %d %lld\n", %short, %word, %rest, %long : i16, i32, i32, i64
    return
  }

  func.func @unsigned(%a: i32, %b: i32) {
    %mask = arith.constant 0xFFFFFF : i32
    %x = arith.andi %a, %mask : i32
    %y = arith.andi %b, %mask : i32
    %quotient = arith.divui %x, %y : i32
    %rest = arith.remui %x, %y : i32
    gpu.printf "%u %u\n", %quotient, %rest : i32, i32
    return
  }

  gpu.func @divide(%pairs: memref<6x2xi32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c6 = arith.constant 6 : index
    scf.for %n = %c0 to %c6 step %c1 {
      %a = memref.load %pairs[%n, %c0] : memref<6x2xi32>
      %b = memref.load %pairs[%n, %c1] : memref<6x2xi32>
      %is_signed = arith.cmpi ult, %n, %c4 : index
      scf.if %is_signed {
        func.call @signed(%a, %b) : (i32, i32) -> ()
      } else {
        func.call @unsigned(%a, %b) : (i32, i32) -> ()
      }
    }
    gpu.return
  }
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pairs = gpu.alloc host_shared () : memref<6x2xi32>
  // CHECK: 128 128 0 128
  // CHECK-NEXT: 0 8388608 0 8388608
  // CHECK-NEXT: 0 0 0 2147483648
  // CHECK-NEXT: -14 -14 -2 -14
  // CHECK-NEXT: 0 12527448
  // CHECK-NEXT: 4766 3121
  %values = arith.constant dense<[[-128, -1], [-8388608, -1], [-2147483648, -1], [-100, 7],
                                  [0xBF2758, 0xBF2759], [0xE3170D, 0xC32]]> : vector<6x2xi32>
  vector.store %values, %pairs[%c0, %c0] : memref<6x2xi32>, vector<6x2xi32>
  gpu.launch_func @kernels::@divide blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%pairs : memref<6x2xi32>)
  return
}
}
