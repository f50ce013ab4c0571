// With no NaN to mind, AMD's back end had no instruction for these.
// RUN: %check-mend run --device=sim:gfx942 --fast-math
// RUN: for chip in gfx90a gfx942 gfx950 gfx1100 gfx1201 sm_80; do gpu-opt run %s --device=sim:$chip --fast-math | FileCheck %s --match-full-lines || exit 1; done
// CHECK: ( -7, -2, 2.5, 1 )
// CHECK-NEXT: ( 1.5, 2.5, -7, 2.5 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %in = gpu.alloc host_shared () : memref<8xi16>
  %out = gpu.alloc host_shared () : memref<8xf32>
  %data = arith.constant dense<[1.5, -2.0, 2.5, 1.0, -7.0, 2.5, 3.0, 1.25]> : vector<8xbf16>
  %bits = arith.bitcast %data : vector<8xbf16> to vector<8xi16>
  vector.store %bits, %in[%c0] : memref<8xi16>, vector<8xi16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %a_bits = vector.load %in[%c0] : memref<8xi16>, vector<4xi16>
    %b_bits = vector.load %in[%c4] : memref<8xi16>, vector<4xi16>
    %a = arith.bitcast %a_bits : vector<4xi16> to vector<4xbf16>
    %b = arith.bitcast %b_bits : vector<4xi16> to vector<4xbf16>
    %lesser = arith.minimumf %a, %b : vector<4xbf16>
    %a0 = vector.extract %a[0] : bf16 from vector<4xbf16>
    %b0 = vector.extract %b[0] : bf16 from vector<4xbf16>
    %b1 = vector.extract %b[1] : bf16 from vector<4xbf16>
    %first = arith.maximumf %a0, %b0 : bf16
    %second = arith.maximumf %a0, %b1 : bf16
    %least = vector.reduction <minimumf>, %b : vector<4xbf16> into bf16
    %greatest = vector.reduction <maximumf>, %a : vector<4xbf16> into bf16
    %others = vector.from_elements %first, %second, %least, %greatest : vector<4xbf16>
    %wide_lesser = arith.extf %lesser : vector<4xbf16> to vector<4xf32>
    %wide_others = arith.extf %others : vector<4xbf16> to vector<4xf32>
    vector.store %wide_lesser, %out[%c0] : memref<8xf32>, vector<4xf32>
    vector.store %wide_others, %out[%c4] : memref<8xf32>, vector<4xf32>
    gpu.terminator
  }
  %lesser = vector.load %out[%c0] : memref<8xf32>, vector<4xf32>
  %others = vector.load %out[%c4] : memref<8xf32>, vector<4xf32>
  vector.print %lesser : vector<4xf32>
  vector.print %others : vector<4xf32>
  return
}
