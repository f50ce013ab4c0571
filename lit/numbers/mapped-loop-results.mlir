// RUN: %check-on-both-vendors
#blocks = #gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>
#threads = #gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c2000 = arith.constant 2000 : index
  %five = arith.constant 5 : i32
  %lowest = arith.constant -1.0 : f32

  // Results that the host uses: 5 plus the sum of 3i + j, and the largest j, by a combiner of two steps.
  // CHECK: 6015005
  // CHECK-NEXT: 1999
  %total, %largest = scf.parallel (%i, %j) = (%c0, %c0) to (%c3, %c2000) step (%c1, %c1) init (%five, %lowest) -> (i32, f32) {
    %n = affine.apply affine_map<(i, j) -> (3 * i + j)>(%i, %j)
    %term = arith.index_cast %n : index to i32
    %word = arith.index_cast %j : index to i32
    %real = arith.sitofp %word : i32 to f32
    scf.reduce(%term, %real : i32, f32) {
    ^bb0(%l: i32, %r: i32):
      %sum = arith.addi %l, %r : i32
      scf.reduce.return %sum : i32
    }, {
    ^bb0(%l: f32, %r: f32):
      %is_less = arith.cmpf olt, %l, %r : f32
      %larger = arith.select %is_less, %r, %l : f32
      scf.reduce.return %larger : f32
    }
  } {mapping = [#blocks, #threads]}
  vector.print %total : i32
  vector.print %largest : f32

  // A nest of reductions: row i has i + 1 terms, a bound that the launch cannot know. 5 + (5 + 1) + (5 + 2) + (5 + 3).
  // CHECK-NEXT: 26
  %nested = scf.parallel (%i) = (%c0) to (%c3) step (%c1) init (%five) -> i32 {
    %end = arith.addi %i, %c1 : index
    %row = scf.parallel (%j) = (%c0) to (%end) step (%c1) init (%five) -> i32 {
      %one = arith.constant 1 : i32
      scf.reduce(%one : i32) {
      ^bb0(%l: i32, %r: i32):
        %sum = arith.addi %l, %r : i32
        scf.reduce.return %sum : i32
      }
    } {mapping = [#threads]}
    scf.reduce(%row : i32) {
    ^bb0(%l: i32, %r: i32):
      %sum = arith.addi %l, %r : i32
      scf.reduce.return %sum : i32
    }
  } {mapping = [#blocks]}
  vector.print %nested : i32

  // The same by a combiner of two steps, for which there is no atomic.
  // CHECK-NEXT: 26
  %stepwise = scf.parallel (%i) = (%c0) to (%c3) step (%c1) init (%five) -> i32 {
    %end = arith.addi %i, %c1 : index
    %row = scf.parallel (%j) = (%c0) to (%end) step (%c1) init (%five) -> i32 {
      %one = arith.constant 1 : i32
      scf.reduce(%one : i32) {
      ^bb0(%l: i32, %r: i32):
        %sum = arith.addi %l, %r : i32
        scf.reduce.return %sum : i32
      }
    } {mapping = [#threads]}
    scf.reduce(%row : i32) {
    ^bb0(%l: i32, %r: i32):
      %sum = arith.addi %l, %r : i32
      %bounded = arith.maxsi %sum, %l : i32
      scf.reduce.return %bounded : i32
    }
  } {mapping = [#blocks]}
  vector.print %stepwise : i32

  // No atomic takes a vector, so this one runs in order.
  // CHECK-NEXT: ( 4, 8 )
  %pair = arith.constant dense<[1, 2]> : vector<2xi32>
  %pairs = scf.parallel (%i) = (%c0) to (%c3) step (%c1) init (%pair) -> vector<2xi32> {
    scf.reduce(%pair : vector<2xi32>) {
    ^bb0(%l: vector<2xi32>, %r: vector<2xi32>):
      %sum = arith.addi %l, %r : vector<2xi32>
      scf.reduce.return %sum : vector<2xi32>
    }
  } {mapping = [#threads]}
  vector.print %pairs : vector<2xi32>
  return
}
