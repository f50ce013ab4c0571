// What needs no flag.
// RUN: gpu-opt %s --target=sm_80 --emit=asm | FileCheck %s --check-prefix=NVIDIA
// RUN: gpu-opt %s --target=gfx942 --emit=asm | FileCheck %s --check-prefix=AMD
// RUN: gpu-opt %s --target=sm_80 --emit=asm --index-bitwidth=32 | FileCheck %s --check-prefix=NVIDIA
// RUN: gpu-opt %s --target=gfx942 --emit=llvm --deny-warnings | FileCheck %s --check-prefix=LLVM
!shared = memref<256xf32, #gpu.address_space<workgroup>>
!tile = memref<16x16xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  // NVIDIA-LABEL: .entry known_sizes(
  // NVIDIA-NOT: %ntid
  // NVIDIA: ret;
  gpu.func @known_sizes(%out: memref<?xi32>) kernel attributes {known_block_size = array<i32: 96, 1, 1>} {
    %i = gpu.global_id x
    %size = gpu.block_dim x
    %word = arith.index_cast %size : index to i32
    memref.store %word, %out[%i] : memref<?xi32>
    gpu.return
  }

  // NVIDIA-LABEL: .entry alignments(
  // NVIDIA: ld.global.v4.b32
  // NVIDIA: st.shared.v{{4.b32|2.b64}}
  // NVIDIA: ld.shared.v{{4.b32|2.b64}}
  // NVIDIA: st.global.v{{4.b32|2.b64}}
  gpu.func @alignments(%in: memref<?xf16>, %out: memref<?xf32>, %at: index) workgroup(%shared: !shared) kernel {
    %c4 = arith.constant 4 : index
    %t = gpu.thread_id x
    %four = arith.muli %t, %c4 : index
    %eight = arith.addi %four, %four : index
    %aligned = memref.assume_alignment %in, 16 : memref<?xf16>
    %halves = vector.load %aligned[%eight] : memref<?xf16>, vector<8xf16>
    %floats = vector.bitcast %halves : vector<8xf16> to vector<4xf32>
    vector.store %floats, %shared[%four] : !shared, vector<4xf32>
    gpu.barrier
    %again = vector.load %shared[%c4] : !shared, vector<4xf32>
    vector.store %again, %out[%at] {alignment = 16} : memref<?xf32>, vector<4xf32>
    gpu.return
  }

  // An update of workgroup memory flushes no cache of global memory.
  // AMD-LABEL: {{^}}local_atomic:
  // AMD-NOT: buffer_
  // AMD: ds_add_f32
  // AMD-NOT: buffer_
  // AMD: s_endpgm
  gpu.func @local_atomic(%x: f32, %at: index) kernel {
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %c0 = arith.constant 0 : index
    %shared = memref.view %bytes[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to !shared
    %t = gpu.thread_id x
    %old = memref.atomic_rmw addf %x, %shared[%t] : (f32, !shared) -> f32
    gpu.return
  }

  // LLVM-LABEL: @attributes(
  // LLVM-SAME: ptr noalias readonly
  // NVIDIA-LABEL: .entry attributes(
  // NVIDIA: ld.global.nc
  // NVIDIA: fma.rn.f32
  // NVIDIA: mul.rn.f32
  // NVIDIA: add.rn.f32
  gpu.func @attributes(%in: memref<?xf32> {llvm.noalias}, %out: memref<?xf32>, %a: f32) kernel {
    %t = gpu.thread_id x
    %x = memref.load %in[%t] : memref<?xf32>
    %product = arith.mulf %x, %a fastmath<contract> : f32
    %sum = arith.addf %product, %a fastmath<contract> : f32
    %exact = arith.mulf %sum, %x : f32
    %result = arith.addf %exact, %a : f32
    memref.store %result, %out[%t] : memref<?xf32>
    gpu.return
  }

  // One address serves all three rows, and its offset has 32 bits.
  // AMD-LABEL: {{^}}small_buffer:
  // AMD: global_store_dword [[OFFSET:v[0-9]+]], {{v[0-9]+}}, [[BASE:s\[[0-9:]+\]]]{{$}}
  // AMD: global_store_dword [[OFFSET]], {{v[0-9]+}}, [[BASE]] offset:1024
  // AMD: global_store_dword [[OFFSET]], {{v[0-9]+}}, [[BASE]] offset:2048
  gpu.func @small_buffer(%out: memref<4096x256xf32>, %first: index, %a: f32) kernel {
    %t = gpu.thread_id x
    affine.for %j = 0 to 3 {
      %row = arith.addi %first, %j : index
      memref.store %a, %out[%row, %t] : memref<4096x256xf32>
    }
    gpu.return
  }

  // These may reach past 4 GiB, the second whatever its argument's type says.
  // AMD-LABEL: {{^}}large_buffer:
  // AMD: global_store_dword v[{{[0-9:]+}}], {{v[0-9]+}}, off
  gpu.func @large_buffer(%out: memref<4294967296xf32>, %at: memref<64xi64>, %a: f32) kernel {
    %t = gpu.thread_id x
    %word = memref.load %at[%t] : memref<64xi64>
    %i = arith.index_cast %word : i64 to index
    memref.store %a, %out[%i] : memref<4294967296xf32>
    gpu.return
  }
  // AMD-LABEL: {{^}}reshaped_buffer:
  // AMD: global_store_dword v[{{[0-9:]+}}], {{v[0-9]+}}, off
  gpu.func @reshaped_buffer(%pointer: memref<1xf32>, %at: memref<64xi64>, %size: index, %a: f32) kernel {
    %t = gpu.thread_id x
    %word = memref.load %at[%t] : memref<64xi64>
    %i = arith.index_cast %word : i64 to index
    %out = memref.reinterpret_cast %pointer to offset: [0], sizes: [%size], strides: [1] : memref<1xf32> to memref<?xf32>
    memref.store %a, %out[%i] : memref<?xf32>
    gpu.return
  }

  // NVIDIA-LABEL: .entry sixteen_turns(
  // NVIDIA-NOT: bra
  // NVIDIA: ret;
  gpu.func @sixteen_turns(%out: memref<16x16xf32>, %start: f32) workgroup(%left: !tile, %right: !tile) kernel {
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %mine = memref.load %out[%y, %x] : memref<16x16xf32>
    memref.store %mine, %left[%y, %x] : !tile
    memref.store %mine, %right[%x, %y] : !tile
    gpu.barrier
    %sum = affine.for %j = 0 to 16 iter_args(%before = %start) -> f32 {
      %l = memref.load %left[%y, %j] : !tile
      %r = memref.load %right[%j, %x] : !tile
      %product = arith.mulf %l, %r : f32
      %next = arith.addf %before, %product : f32
      affine.yield %next : f32
    }
    memref.store %sum, %out[%y, %x] : memref<16x16xf32>
    gpu.return
  }
}
