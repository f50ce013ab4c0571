// On AMD each kernel is compiled, and cached, by itself.
// RUN: %check-on-both-vendors

// A table is kept once, however many kernels read it, and one that is exported stays so.
// RUN: rm -rf %t && mkdir %t && cd %t && cp %s in.mlir
// RUN: build() { gpu-opt in.mlir --target=gfx942 --emit=object "$@"; }
// RUN: build -o whole --save-temps=stages
// RUN: for word in ownw pubw; do test $(grep -ao $word whole | wc -l) = 1 || exit 1; done
// RUN: llvm-readelf --dyn-syms whole | FileCheck %s --check-prefix=SYMBOLS --implicit-check-not=own
// SYMBOLS: 16 OBJECT GLOBAL {{.*}} published

// The parts are the exported table, the two readers, and the two kernels that share a variable.
// RUN: test $(ls stages/*5-code* | wc -l) = 4

// An edit adds to the cache the module and the one part that it touches, and gives the bytes of a cold compile.
// RUN: entries() { gpu-opt cache stats --cache=cache | grep -x "entries *$1"; }
// RUN: edit() { sed -i "$1" in.mlir && build -o cold -j1 && not cmp -s cold whole && build --cache=cache | cmp - cold; }
// RUN: build --cache=cache | cmp - whole
// RUN: entries 5
// RUN: edit 's/^\( *%%seven = arith.constant\) 7/\n\n\1 8/' && entries 7
// RUN: edit 's/^\( *%%five = arith.constant\) 5/\1 6/' && entries 9

// What a kernel calls or reads is a part of it.
// RUN: edit 's/arith.[a]ddi %%own, %%published/arith.subi %%own, %%published/' && entries 12
// RUN: edit 's/<.2003728239, 10,/<[2003728239, 11,/' && entries 15

// So are the options.
// RUN: build --cache=cache -O1 -o quick && build -O1 | cmp - quick && entries 20

// Line tables change no instruction, and follow the lines.
// RUN: code() { llvm-objdump -d --no-leading-addr --no-show-raw-insn - | grep -v -e _add -e format | sed 's,//.*,,'; }
// RUN: build | code > plain && build -g --cache=cache | code | diff - plain
// RUN: sed -i '1s/^/\n/' in.mlir && build -g -o cold && build -g --cache=cache | cmp - cold

// A table that is too large to copy is declared.
// RUN: sed -e '/@own/s/<4x/<4096x/' -e '/%%owns/s/<4x/<4096x/' -e 's/<.2003728239, 10, 20, 30.>/<10>/' %s > in.mlir
// RUN: gpu-opt run in.mlir --device=sim:gfx1100 | grep -Fx '( 117, 310, 5 )'
// RUN: rm -r stages && build -o large --save-temps=stages && test $(cat stages/*5-code* | wc -c) -lt 32768 && test $(ls stages/*5-code* | wc -l) = 4

module attributes {gpu.container_module} {
  gpu.module @kernels {
    // The first elements are four letters that the test looks for.
    memref.global "private" constant @own : memref<4xi32> = dense<[2003728239, 10, 20, 30]>
    memref.global constant @published : memref<4xi32> = dense<[2002941296, 100, 200, 300]>
    memref.global "private" @state : memref<4xi32> = dense<0>

    func.func private @look_up(%i: index) -> i32 {
      %owns = memref.get_global @own : memref<4xi32>
      %publisheds = memref.get_global @published : memref<4xi32>
      %own = memref.load %owns[%i] : memref<4xi32>
      %published = memref.load %publisheds[%i] : memref<4xi32>
      %sum = arith.addi %own, %published : i32
      return %sum : i32
    }

    gpu.func @first(%out: memref<3xi32>, %i: index) kernel {
      %c0 = arith.constant 0 : index
      %seven = arith.constant 7 : i32
      %found = func.call @look_up(%i) : (index) -> i32
      %value = arith.addi %found, %seven : i32
      memref.store %value, %out[%c0] : memref<3xi32>
      gpu.return
    }

    gpu.func @write(%i: index) kernel {
      %five = arith.constant 5 : i32
      %state = memref.get_global @state : memref<4xi32>
      memref.store %five, %state[%i] : memref<4xi32>
      gpu.return
    }

    gpu.func @second(%out: memref<3xi32>, %i: index) kernel {
      %c1 = arith.constant 1 : index
      %found = func.call @look_up(%i) : (index) -> i32
      memref.store %found, %out[%c1] : memref<3xi32>
      gpu.return
    }

    gpu.func @read(%out: memref<3xi32>, %i: index) kernel {
      %c2 = arith.constant 2 : index
      %state = memref.get_global @state : memref<4xi32>
      %value = memref.load %state[%i] : memref<4xi32>
      memref.store %value, %out[%c2] : memref<3xi32>
      gpu.return
    }
  }

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %out = gpu.alloc host_shared () : memref<3xi32>
    gpu.launch_func @kernels::@first blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%out : memref<3xi32>, %c1 : index)
    gpu.launch_func @kernels::@second blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%out : memref<3xi32>, %c3 : index)
    gpu.launch_func @kernels::@write blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%c3 : index)
    gpu.launch_func @kernels::@read blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%out : memref<3xi32>, %c3 : index)
    %all = vector.load %out[%c0] : memref<3xi32>, vector<3xi32>
    vector.print %all : vector<3xi32>
    // CHECK: ( 117, 330, 5 )
    return
  }
}
