// RUN: %check-on-both-vendors
// A block takes a ticket, and turns a row around three times through a buffer of dynamic size and one on the stack.
// The threads of the last loop all see the ticket and the buffers' final contents.
// CHECK: ( ( 104, 103, 102, 101 ), ( 208, 207, 206, 205 ) )
// CHECK-NEXT: ( 101, 201 )
!row = memref<4xi32, strided<[1], offset: ?>>
func.func @run(%a: memref<2x4xi32>, %tickets: memref<2xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1 : i32
  scf.forall (%i) in (2) {
    %ticket = memref.atomic_rmw addi %one, %tickets[%i] : (i32, memref<2xi32>) -> i32
    %dynamic = memref.alloc(%n) : memref<?xi32>
    %stack = memref.alloca() : memref<4xi32>
    %large = memref.alloca() : memref<10000xi32>
    %row = memref.subview %a[%i, 0] [1, 4] [1, 1] : memref<2x4xi32> to !row
    memref.copy %row, %stack : !row to memref<4xi32>
    scf.for %turn = %c0 to %c3 step %c1 {
      scf.forall (%j) in (4) {
        %k = arith.subi %c3, %j : index
        %v = memref.load %stack[%k] : memref<4xi32>
        memref.store %v, %dynamic[%j] : memref<?xi32>
      } {mapping = [#gpu.thread<x>]}
      scf.forall (%j) in (%n) {
        %v = memref.load %dynamic[%j] : memref<?xi32>
        memref.store %v, %stack[%j] : memref<4xi32>
      } {mapping = [#gpu.thread<y>]}
    }
    memref.store %ticket, %large[%n] : memref<10000xi32>
    scf.forall (%j) in (4) {
      %v = memref.load %stack[%j] : memref<4xi32>
      %t = memref.load %large[%n] : memref<10000xi32>
      %sum = arith.addi %v, %t : i32
      memref.store %sum, %row[%j] : !row
    } {mapping = [#gpu.thread<x>]}
    memref.dealloc %dynamic : memref<?xi32>
  } {mapping = [#gpu.block<x>]}
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %a = gpu.alloc host_shared () : memref<2x4xi32>
  %tickets = gpu.alloc host_shared () : memref<2xi32>
  %values = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : vector<2x4xi32>
  %first = arith.constant dense<[100, 200]> : vector<2xi32>
  vector.store %values, %a[%c0, %c0] : memref<2x4xi32>, vector<2x4xi32>
  vector.store %first, %tickets[%c0] : memref<2xi32>, vector<2xi32>
  func.call @run(%a, %tickets, %c4) : (memref<2x4xi32>, memref<2xi32>, index) -> ()
  %turned = vector.load %a[%c0, %c0] : memref<2x4xi32>, vector<2x4xi32>
  %next = vector.load %tickets[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %turned : vector<2x4xi32>
  vector.print %next : vector<2xi32>
  return
}
