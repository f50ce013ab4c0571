// A loop replaces 32 flags, each of which is a pair of scalar registers. The first thread does not enter it.
// RUN: %check-mend run --device=sim:gfx942 -O0
// CHECK: ( 305419896, 252645135, 858993459, 1431655765 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 4 : index
  %befores = gpu.alloc host_shared () : memref<4xi32>
  %before_values = arith.constant dense<[305419896, 2147483647, 1, 2]> : vector<4xi32>
  vector.store %before_values, %befores[%c0] : memref<4xi32>, vector<4xi32>
  %afters = gpu.alloc host_shared () : memref<4xi32>
  %after_values = arith.constant dense<[2004318071, 252645135, 858993459, 1431655765]> : vector<4xi32>
  vector.store %after_values, %afters[%c0] : memref<4xi32>, vector<4xi32>
  %counts = gpu.alloc host_shared () : memref<4xindex>
  %count_values = arith.constant dense<[0, 1, 2, 3]> : vector<4xindex>
  vector.store %count_values, %counts[%c0] : memref<4xindex>, vector<4xindex>
  %results = gpu.alloc host_shared () : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %before = memref.load %befores[%tx] : memref<4xi32>
    %after = memref.load %afters[%tx] : memref<4xi32>
    %count = memref.load %counts[%tx] : memref<4xindex>
    %start = llvm.bitcast %before : i32 to vector<32xi1>
    %changed = llvm.bitcast %after : i32 to vector<32xi1>
    %flags = scf.for %i = %c0 to %count step %c1 iter_args(%old = %start) -> vector<32xi1> {
      scf.yield %changed : vector<32xi1>
    }
    %result = llvm.bitcast %flags : vector<32xi1> to i32
    memref.store %result, %results[%tx] : memref<4xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %all : vector<4xi32>
  return
}
