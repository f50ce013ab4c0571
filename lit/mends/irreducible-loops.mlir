// The loop of `a`, `b` and `c` is entered at `a` or at `c`, and `b` goes to either. A thread's bits choose its way,
// and each block triples the total and adds its own number.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 46566, 3573, 61, 32004 )
func.func @step(%before: i32, %number: i32, %bits: i32) -> (i32, i1, i32) {
  %1 = arith.constant 1 : i32
  %3 = arith.constant 3 : i32
  %tripled = arith.muli %before, %3 : i32
  %total = arith.addi %tripled, %number : i32
  %taken = arith.trunci %bits : i32 to i1
  %rest = arith.shrui %bits, %1 : i32
  return %total, %taken, %rest : i32, i1, i32
}

func.func @walk(%bits: i32) -> i32 {
  %1 = arith.constant 1 : i32
  %2 = arith.constant 2 : i32
  %3 = arith.constant 3 : i32
  %taken = arith.trunci %bits : i32 to i1
  %rest = arith.shrui %bits, %1 : i32
  cf.cond_br %taken, ^a(%1, %rest : i32, i32), ^c(%1, %rest : i32, i32)
^a(%before_a: i32, %bits_a: i32):
  %total_a, %taken_a, %rest_a = func.call @step(%before_a, %1, %bits_a) : (i32, i32, i32) -> (i32, i1, i32)
  cf.cond_br %taken_a, ^end(%total_a : i32), ^b(%total_a, %rest_a : i32, i32)
^b(%before_b: i32, %bits_b: i32):
  %total_b, %taken_b, %rest_b = func.call @step(%before_b, %2, %bits_b) : (i32, i32, i32) -> (i32, i1, i32)
  cf.cond_br %taken_b, ^a(%total_b, %rest_b : i32, i32), ^c(%total_b, %rest_b : i32, i32)
^c(%before_c: i32, %bits_c: i32):
  %total_c, %taken_c, %rest_c = func.call @step(%before_c, %3, %bits_c) : (i32, i32, i32) -> (i32, i1, i32)
  cf.cond_br %taken_c, ^b(%total_c, %rest_c : i32, i32), ^end(%total_c : i32)
^end(%total: i32):
  return %total : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 4 : index
  %ways = gpu.alloc host_shared () : memref<4xi32>
  %way_values = arith.constant dense<[90, 37, 14, 149]> : vector<4xi32>
  vector.store %way_values, %ways[%c0] : memref<4xi32>, vector<4xi32>
  %results = gpu.alloc host_shared () : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %way = memref.load %ways[%tx] : memref<4xi32>
    %result = func.call @walk(%way) : (i32) -> i32
    memref.store %result, %results[%tx] : memref<4xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %all : vector<4xi32>
  return
}
