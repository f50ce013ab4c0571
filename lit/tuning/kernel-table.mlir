// Every format carries the promises and what each argument was.
// DEFINE: %{table} = %python %S/Inputs/arguments.py
// DEFINE: %{compile} = gpu-opt %s --assume=noalias,device-atomics
// RUN: for how in 'gfx942 --emit=object' 'gfx942,gfx1100 --emit=bundle' 'sm_80 --emit=asm' 'sm_90a --emit=object' \
// RUN:     'sm_80,sm_90a --emit=bundle' 'cpu --emit=object' 'sm_80 --emit=mlir'; do \
// RUN:   %{compile} --target=$how -o %t.o && gpu-opt inspect --json %t.o | %{table} | FileCheck %s || exit 1; done
// RUN: %{compile} --target=gfx942 --emit=asm | llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj -o %t.o
// RUN: gpu-opt inspect --json %t.o | %{table} | FileCheck %s
//      CHECK: noalias device-atomics
// CHECK-NEXT: float 0 f32
// CHECK-NEXT: ptr 1 memref<?x4xf16> allocated
// CHECK-NEXT: ptr 1 memref<?x4xf16> aligned f16 2 0 [None, 4] [4, 1]
// CHECK-NEXT: i64 1 memref<?x4xf16> offset
// CHECK-NEXT: i64 1 memref<?x4xf16> size 0
// CHECK-NEXT: i64 1 memref<?x4xf16> size 1
// CHECK-NEXT: i64 1 memref<?x4xf16> stride 0
// CHECK-NEXT: i64 1 memref<?x4xf16> stride 1
// CHECK-NEXT: i64 2 index

// RUN: %{compile} --target=sm_80 | FileCheck %s --check-prefix=IR
// IR: promises = ["noalias", "device-atomics"]
// IR-SAME: sources = [{fields = [], type = "f32"}, {fields = ["allocated", "aligned", "offset", "size", "size", "stride", "stride"], type = "memref<?x4xf16>"}, {fields = [], type = "index"}]

// The cubin is the assembler's own with one more section, which is not loaded.
// RUN: %{compile} --target=sm_90a --emit=object -o %t.cubin && %{compile} --target=sm_90a --emit=asm -o %t.ptx
// RUN: ptxas -arch=sm_90a --opt-level 2 %t.ptx -o %t.plain.cubin
// RUN: diff <(nvdisasm -c %t.cubin) <(nvdisasm -c %t.plain.cubin)
// RUN: llvm-readelf --sections --segments %t.cubin | FileCheck %s --check-prefix=SECTION
// SECTION: .gpu_opt.kernels PROGBITS 0000000000000000 {{[0-9a-f]+ [0-9a-f]+}} 00 0 0 1
// SECTION: Section to Segment mapping:
// SECTION: None {{.*}} .gpu_opt.kernels

// An object is enough to launch from, and a block of another size is refused on both vendors.
// RUN: rm -rf %t && mkdir %t && %python -c "import numpy; numpy.save('%t/x.npy', numpy.zeros((3, 4), 'f2'))"
// RUN: for how in 'sm_80 --emit=asm' 'gfx942 --emit=object'; do %{compile} --target=$how -o %t.o && \
// RUN:   gpu-opt launch %t.o --device=sim:${how%% *} --grid=1 --block=4 f32:1.5 %t/x.npy index:2 --out-dir=%t/out && \
// RUN:   %python -c "import numpy; assert numpy.load('%t/out/x.npy').tolist() == [[0] * 4, [0] * 4, [1.5] * 4]" && \
// RUN:   not gpu-opt launch %t.o --device=sim:${how%% *} --grid=1 --block=2 f32:1.5 %t/x.npy index:2 2>&1 | grep 'requires blocks of' || exit 1; done
gpu.module @kernels {
  gpu.func @fill(%a: f32, %x: memref<?x4xf16>, %row: index) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
    %t = gpu.thread_id x
    %half = arith.truncf %a : f32 to f16
    memref.store %half, %x[%row, %t] : memref<?x4xf16>
    gpu.return
  }
}
