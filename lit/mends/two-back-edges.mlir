// Both `b` and `c` go back to `a`, from within a loop of two entries. Each block triples the total and adds its own
// number. The next bit of the thread's own number, or of one that all share, chooses the way, and some edges set the
// mark.
// RUN: %check-mend run --device=sim:gfx1100 -O3
// CHECK: ( -344773407, 1098, 381, 519711285, 381, -206165041, 1689191419, 381 )
func.func @step(%before: i32, %number: i32, %bits: i32) -> (i32, i1, i32) {
  %1 = arith.constant 1 : i32
  %3 = arith.constant 3 : i32
  %tripled = arith.muli %before, %3 : i32
  %total = arith.addi %tripled, %number : i32
  %taken = arith.trunci %bits : i32 to i1
  %rest = arith.shrui %bits, %1 : i32
  return %total, %taken, %rest : i32, i1, i32
}

func.func @walk(%own: i32, %shared: i32, %marks: memref<8xi32>, %thread: index) -> i32 {
  %0 = arith.constant 0 : i32
  %1 = arith.constant 1 : i32
  %2 = arith.constant 2 : i32
  %3 = arith.constant 3 : i32
  %4 = arith.constant 4 : i32
  %5 = arith.constant 5 : i32
  %6 = arith.constant 6 : i32
  cf.br ^a(%1, %0, %own, %shared : i32, i32, i32, i32)
^a(%total_a: i32, %mark_a: i32, %own_a: i32, %shared_a: i32):
  %a:3 = func.call @step(%total_a, %0, %shared_a) : (i32, i32, i32) -> (i32, i1, i32)
  %both = arith.xori %a#0, %mark_a : i32
  memref.store %both, %marks[%thread] : memref<8xi32>
  cf.cond_br %a#1, ^e(%a#0, %mark_a, %own_a, %a#2 : i32, i32, i32, i32),
                   ^b(%a#0, %a#0, %own_a, %a#2 : i32, i32, i32, i32)
^b(%total_b: i32, %mark_b: i32, %own_b: i32, %shared_b: i32):
  %b:3 = func.call @step(%total_b, %1, %own_b) : (i32, i32, i32) -> (i32, i1, i32)
  cf.cond_br %b#1, ^a(%b#0, %mark_b, %b#2, %shared_b : i32, i32, i32, i32),
                   ^c(%b#0, %mark_b, %b#2, %shared_b : i32, i32, i32, i32)
^c(%total_c: i32, %mark_c: i32, %own_c: i32, %shared_c: i32):
  %c:3 = func.call @step(%total_c, %2, %shared_c) : (i32, i32, i32) -> (i32, i1, i32)
  cf.cond_br %c#1, ^a(%c#0, %mark_c, %own_c, %c#2 : i32, i32, i32, i32),
                   ^d(%c#0, %c#0, %own_c, %c#2 : i32, i32, i32, i32)
^d(%total_d: i32, %mark_d: i32, %own_d: i32, %shared_d: i32):
  %d:3 = func.call @step(%total_d, %3, %own_d) : (i32, i32, i32) -> (i32, i1, i32)
  cf.br ^e(%d#0, %mark_d, %own_d, %shared_d : i32, i32, i32, i32)
^e(%total_e: i32, %mark_e: i32, %own_e: i32, %shared_e: i32):
  %e:3 = func.call @step(%total_e, %4, %own_e) : (i32, i32, i32) -> (i32, i1, i32)
  cf.cond_br %e#1, ^b(%e#0, %mark_e, %e#2, %shared_e : i32, i32, i32, i32),
                   ^g(%e#0, %mark_e, %e#2, %shared_e : i32, i32, i32, i32)
^f(%total_f: i32, %mark_f: i32, %own_f: i32, %shared_f: i32):
  %f:3 = func.call @step(%total_f, %5, %shared_f) : (i32, i32, i32) -> (i32, i1, i32)
  cf.cond_br %f#1, ^e(%f#0, %mark_f, %own_f, %f#2 : i32, i32, i32, i32),
                   ^g(%f#0, %mark_f, %own_f, %f#2 : i32, i32, i32, i32)
^g(%total_g: i32, %mark_g: i32, %own_g: i32, %shared_g: i32):
  %g:3 = func.call @step(%total_g, %6, %shared_g) : (i32, i32, i32) -> (i32, i1, i32)
  cf.cond_br %g#1, ^f(%g#0, %g#0, %own_g, %g#2 : i32, i32, i32, i32),
                   ^end(%g#0, %mark_g : i32, i32)
^end(%total: i32, %mark: i32):
  %result = arith.subi %total, %mark : i32
  return %result : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 8 : index
  %ways = gpu.alloc host_shared () : memref<8xi32>
  %way_values = arith.constant dense<[693, 467, 230, 937, 332, 639, 145, 856]> : vector<8xi32>
  vector.store %way_values, %ways[%c0] : memref<8xi32>, vector<8xi32>
  %shared_cell = memref.alloca() : memref<i32>
  %shared_value = arith.constant 458963 : i32
  memref.store %shared_value, %shared_cell[] : memref<i32>
  %shared = memref.load %shared_cell[] : memref<i32>
  %results = gpu.alloc host_shared () : memref<8xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %way = memref.load %ways[%tx] : memref<8xi32>
    %result = func.call @walk(%way, %shared, %ways, %tx) : (i32, i32, memref<8xi32>, index) -> i32
    memref.store %result, %results[%tx] : memref<8xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<8xi32>, vector<8xi32>
  vector.print %all : vector<8xi32>
  return
}
