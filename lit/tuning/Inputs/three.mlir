gpu.module @kernels {
  gpu.func @reverse(%x: memref<?xELEMENT>, %y: memref<?xELEMENT>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %last = arith.constant 2 : index
    %c2 = arith.addi %c1, %c1 : index
    %a = memref.load %x[%c0] : memref<?xELEMENT>
    %b = memref.load %x[%c1] : memref<?xELEMENT>
    %c = memref.load %x[%last] : memref<?xELEMENT>
    memref.store %c, %y[%c0] : memref<?xELEMENT>
    memref.store %b, %y[%c1] : memref<?xELEMENT>
    memref.store %a, %y[%c2] : memref<?xELEMENT>
    gpu.return
  }
}
