// The assembler implements some instructions by calls. Those must cost no more registers than they do under ptxas.
// RUN: rm -rf %t && gpu-opt %s --target=sm_75,sm_90 --emit=object --out-dir=%t
// RUN: gpu-opt %s --target=sm_75,sm_90 --emit=asm --out-dir=%t
// RUN: usage() { cuobjdump -res-usage $1 | grep -o 'REG:[0-9]*'; }
// RUN: for name in {divide,shuffle}.sm_{75,90}; do \
// RUN:   ptxas -arch=${name#*.} %t/$name.ptx -o %t/theirs && test "$(usage %t/theirs)" = "$(usage %t/$name.cubin)" || exit 1; done

gpu.module @divide {
  gpu.func @k(%x: f32, %y: f32, %out: memref<f32>) kernel {
    %r = arith.divf %x, %y : f32
    memref.store %r, %out[] : memref<f32>
    gpu.return
  }
}

gpu.module @shuffle {
  gpu.func @k(%buffer: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %x = memref.load %buffer[%i] : memref<256xf32>
    %r = gpu.subgroup_reduce maxnumf %x : (f32) -> f32
    memref.store %r, %buffer[%i] : memref<256xf32>
    gpu.return
  }
}
