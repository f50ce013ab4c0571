#!/usr/bin/env bash
# Makes a small file of each format with other people's tools, as FOLDER/TARGET/NAME.
set -euo pipefail
mkdir -p "$1"/{hsaco,cubin,ptx,fatbin,bundle,host}
cd "$1"
kernel='__attribute__((device_kernel, visibility("default"))) void k(char a, int *p) { *p = a; }'
clang --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O0 -c -x c - -o hsaco/relocatable <<<"$kernel"
ld.lld -shared -z max-page-size=16 hsaco/relocatable -o hsaco/linked
clang --target=nvptx64-nvidia-cuda -march=sm_80 -O2 -S -x c - -o ptx/k.ptx <<<"$kernel"
ptxas -arch=sm_80 ptx/k.ptx -o cubin/sm_80
ptxas -arch=sm_100a ptx/k.ptx -o cubin/sm_100a
for mode in none speed size; do
    fatbinary -64 --compress-all --compress-mode=$mode --create fatbin/$mode \
        --image3=kind=elf,sm=80,file=cubin/sm_80 --image3=kind=ptx,sm=80,file=ptx/k.ptx
done
bundle=(clang-offload-bundler --type=o "--targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx942"
    --input=/dev/null --input=hsaco/linked)
"${bundle[@]}" --output=bundle/plain
"${bundle[@]}" --compress --output=bundle/zstd
clang -c -x c /dev/null -o host/sections
llvm-objcopy --add-section=.hip_fatbin=bundle/plain --add-section=.nv_fatbin=fatbin/speed host/sections
clang -c -x assembler - -o host/symbol <<<'.type k_binary,@object; k_binary: .incbin "hsaco/linked"; .size k_binary, .-k_binary'
table='{"version":1,"object":{"target":"cpu:sm_80","format":"cpu","kernels":[{"name":"k","args":[{"offset":0,"size":8,"kind":"by_value","align":8}]}]}}'
clang -c -x c /dev/null -o host/cpu
llvm-objcopy --add-section=.gpu_opt.cpu=<(printf %s "$table") host/cpu
