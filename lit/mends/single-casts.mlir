// The first thread keeps only the low byte of 0x1234.
// RUN: %check-mend run --device=sim:gfx942 -O0
// CHECK: ( 52, 4660 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi32>
  %x_values = arith.constant dense<[4660, 4660]> : vector<2xi32>
  vector.store %x_values, %xs[%c0] : memref<2xi32>, vector<2xi32>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi32>
    %vector = vector.from_elements %x : vector<1xi32>
    %is_first = arith.cmpi eq, %tx, %c0 : index
    %chosen = scf.if %is_first -> vector<1xi32> {
      %short = arith.trunci %vector : vector<1xi32> to vector<1xi8>
      %long = arith.extui %short : vector<1xi8> to vector<1xi32>
      scf.yield %long : vector<1xi32>
    } else {
      scf.yield %vector : vector<1xi32>
    }
    %result = vector.extract %chosen[0] : i32 from vector<1xi32>
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
