// Each turn adds 1 and then takes the value twice: 0 goes to 2, 6 and 14, and 5 goes to 12.
// RUN: %check-mend run --device=sim:sm_80 --canonicalize
// CHECK: ( 14, 12 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi32>
  %x_values = arith.constant dense<[0, 5]> : vector<2xi32>
  vector.store %x_values, %xs[%c0] : memref<2xi32>, vector<2xi32>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi32>
    %one = arith.constant 1 : i32
    %limit = arith.constant 10 : i32
    %last:2 = scf.while (%now = %x) : (i32) -> (i32, i32) {
      %goes_on = arith.cmpi slt, %now, %limit : i32
      %next = scf.if %goes_on -> i32 {
        memref.store %now, %results[%tx] : memref<2xi32>
        %more = arith.addi %now, %one : i32
        scf.yield %more : i32
      } else {
        scf.yield %now : i32
      }
      scf.condition(%goes_on) %next, %next : i32, i32
    } do {
    ^turn(%first: i32, %second: i32):
      %sum = arith.addi %first, %second : i32
      scf.yield %sum : i32
    }
    %result = arith.maxsi %last#0, %last#1 : i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
