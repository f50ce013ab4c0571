"""Prints a module with as many tiled matrix products as the argument says. They share one dynamic array."""

import sys

SPACE = "#gpu.address_space<workgroup>"
TILE = f"memref<16x16xf32, {SPACE}>"
MATRIX = "memref<512x512xf32>"

print("gpu.module @products {")
for number in range(int(sys.argv[1])):
    print(f"""
  gpu.func @k{number}(%a: {MATRIX}, %b: {MATRIX}, %c: {MATRIX}, %depth: index) workgroup(%left: {TILE})
      kernel attributes {{known_block_size = array<i32: 16, 16, 1>}} {{
    %c0 = arith.constant 0 : index
    %c16 = arith.constant 16 : index
    %start = arith.constant {number}.0 : f32
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, {SPACE}>
    %right = memref.view %bytes[%c0][] : memref<?xi8, {SPACE}> to {TILE}
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %column = gpu.global_id x
    %row = gpu.global_id y
    %sum = scf.for %k = %c0 to %depth step %c16 iter_args(%s0 = %start) -> f32 {{
      %kx = arith.addi %k, %x : index
      %ky = arith.addi %k, %y : index
      %av = memref.load %a[%row, %kx] : {MATRIX}
      %bv = memref.load %b[%ky, %column] : {MATRIX}
      memref.store %av, %left[%y, %x] : {TILE}
      memref.store %bv, %right[%y, %x] : {TILE}
      gpu.barrier""")
    for j in range(16):
        print(f"""
      %j{j} = arith.constant {j} : index
      %l{j} = memref.load %left[%y, %j{j}] : {TILE}
      %r{j} = memref.load %right[%j{j}, %x] : {TILE}
      %p{j} = arith.mulf %l{j}, %r{j} : f32
      %s{j + 1} = arith.addf %s{j}, %p{j} : f32""")
    print(f"""
      gpu.barrier
      scf.yield %s16 : f32
    }}
    memref.store %sum, %c[%row, %column] : {MATRIX}
    gpu.return
  }}""")
print("}")
