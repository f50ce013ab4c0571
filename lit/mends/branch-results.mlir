// Only the second thread takes the path that gives ones. Each sums its four numbers and its path's.
// RUN: %check-mend run --device=sim:gfx942 -O0
// CHECK: ( 40, 5, 122, 162 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 4 : index
  %xs = gpu.alloc host_shared () : memref<4xi64>
  %x_values = arith.constant dense<[10, 20, 30, 40]> : vector<4xi64>
  vector.store %x_values, %xs[%c0] : memref<4xi64>, vector<4xi64>
  %paths = gpu.alloc host_shared () : memref<4xindex>
  %path_values = arith.constant dense<[0, 1, 2, 3]> : vector<4xindex>
  vector.store %path_values, %paths[%c0] : memref<4xindex>, vector<4xindex>
  %results = gpu.alloc host_shared () : memref<4xi64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<4xi64>
    %path = memref.load %paths[%tx] : memref<4xindex>
    %vector = vector.broadcast %x : i64 to vector<4xi64>
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %two = arith.constant 2 : i32
    %chosen, %number = scf.index_switch %path -> vector<4xi64>, i32
    case 0 {
      scf.yield %vector, %zero : vector<4xi64>, i32
    }
    case 1 {
      %ones = arith.constant dense<1> : vector<4xi64>
      %first = gpu.subgroup_broadcast %one, first_active_lane : i32
      scf.yield %ones, %first : vector<4xi64>, i32
    }
    default {
      scf.yield %vector, %two : vector<4xi64>, i32
    }
    %wide = arith.extui %number : i32 to i64
    %result = vector.reduction <add>, %chosen, %wide : vector<4xi64> into i64
    memref.store %result, %results[%tx] : memref<4xi64>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<4xi64>, vector<4xi64>
  vector.print %all : vector<4xi64>
  return
}
