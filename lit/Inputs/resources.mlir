// Kernels that differ in every resource: registers, shared memory, stack, spills, arguments and bounds.
gpu.module @kernels {
  gpu.func @empty() kernel {
    gpu.return
  }
  gpu.func @staged(%buffer: memref<?xf64>, %j: index, %flag: i8)
      workgroup(%tile: memref<50xf64, #gpu.address_space<workgroup>>) kernel
      attributes {known_block_size = array<i32: 32, 2, 1>} {
    %i = gpu.thread_id x
    %x = memref.load %buffer[%i] : memref<?xf64>
    memref.store %x, %tile[%i] : memref<50xf64, #gpu.address_space<workgroup>>
    gpu.barrier
    %y = memref.load %tile[%j] : memref<50xf64, #gpu.address_space<workgroup>>
    memref.store %y, %buffer[%i] : memref<?xf64>
    gpu.return
  }
  gpu.func @scratch(%buffer: memref<256xf32>, %j: index) kernel {
    %i = gpu.global_id x
    %stack = memref.alloca() : memref<300xf32>
    %x = memref.load %buffer[%i] : memref<256xf32>
    memref.store %x, %stack[%i] : memref<300xf32>
    %y = memref.load %stack[%j] : memref<300xf32>
    memref.store %y, %buffer[%i] : memref<256xf32>
    gpu.return
  }
  llvm.func @spilling(%p: !llvm.ptr {llvm.noalias}, %q: !llvm.ptr) attributes {gpu.kernel, gpu.known_block_size = array<i32: 1024, 1, 1>} {
    %source = llvm.load %p : !llvm.ptr -> !llvm.ptr
    %a = llvm.load %source : !llvm.ptr -> vector<256xf32>
    llvm.fence seq_cst
    %b = llvm.fneg %a : vector<256xf32>
    llvm.store %b, %q : vector<256xf32>, !llvm.ptr
    llvm.return
  }
}
