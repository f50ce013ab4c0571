"""Print a program that copies one view of a matrix to another: two_views.py ROW COLUMN ROWS COLUMNS."""

import sys

row, column, rows, columns = sys.argv[1:]
print(f"""!matrix = memref<600x16xi32>
!view = memref<?x?xi32, strided<[16, 1], offset: ?>>
module attributes {{gpu.container_module}} {{
  gpu.module @kernels {{
    gpu.func @copy(%from: !view, %to: !view) kernel {{
      %c0 = arith.constant 0 : index
      %x = memref.load %from[%c0, %c0] : !view
      memref.store %x, %to[%c0, %c0] : !view
      gpu.return
    }}
  }}
  func.func @main() {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %five = arith.constant 5 : i32
    %row = arith.constant {row} : index
    %column = arith.constant {column} : index
    %rows = arith.constant {rows} : index
    %columns = arith.constant {columns} : index
    %matrix = gpu.alloc host_shared () : !matrix
    memref.store %five, %matrix[%c0, %c0] : !matrix
    %from = memref.subview %matrix[%c0, %c0] [%rows, %columns] [1, 1] : !matrix to !view
    %to = memref.subview %matrix[%row, %column] [%rows, %columns] [1, 1] : !matrix to !view
    gpu.launch_func @kernels::@copy blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%from : !view, %to : !view)
    %copied = memref.load %matrix[%row, %column] : !matrix
    vector.print %copied : i32
    return
  }}
}}""")
