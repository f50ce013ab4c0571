// DEFINE: %{amd} = gpu-opt %s --emit=asm --target='#rocdl.target<chip = "gfx942", flags = {'$flag'}>' | FileCheck %s
// RUN: flag=; %{amd} --check-prefixes=DENORMALS,EXACT-ROOT,EXACT-QUOTIENT,NAN
// RUN: flag=daz; %{amd} --check-prefixes=FLUSH,EXACT-QUOTIENT,NAN
// RUN: flag=unsafe_sqrt; %{amd} --check-prefixes=DENORMALS,QUICK-ROOT,EXACT-QUOTIENT
// RUN: flag=finite_only; %{amd} --check-prefixes=EXACT-QUOTIENT --implicit-check-not=v_cmp_u_f32
// RUN: flag=unsafe_math; %{amd} --check-prefixes=DENORMALS,NAN --implicit-check-not=v_div_fixup
// RUN: flag=fast; %{amd} --check-prefixes=FLUSH --implicit-check-not=v_div_fixup --implicit-check-not=v_cmp_u_f32
// EXACT-ROOT: v_cmp_class_f32
// QUICK-ROOT-NOT: v_cmp_class_f32
// EXACT-QUOTIENT: v_div_fixup_f32
// NAN: v_cmp_u_f32
// DENORMALS: .amdhsa_float_denorm_mode_32 3
// FLUSH: .amdhsa_float_denorm_mode_32 0

// DEFINE: %{nvidia} = gpu-opt %s --emit=asm --target='#nvvm.target<chip = "sm_80", flags = {'$flag'}>' | FileCheck %s
// RUN: flag=; %{nvidia} --check-prefix=PRECISE
// RUN: flag=ftz; %{nvidia} --check-prefix=FTZ
// RUN: flag=fast; %{nvidia} --check-prefix=FAST
// PRECISE: sqrt.rn.f32
// PRECISE: div.rn.f32
// FTZ: sqrt.rn.ftz.f32
// FTZ: div.rn.ftz.f32
// FAST: sqrt.approx.ftz.f32
// FAST: div.approx.ftz.f32

gpu.module @kernels {
  gpu.func @apply(%a: memref<256xf32>, %b: memref<256xf32>, %flags: memref<256xi1>) kernel {
    %i = gpu.thread_id x
    %x = memref.load %a[%i] : memref<256xf32>
    %root = math.sqrt %x : f32
    memref.store %root, %a[%i] : memref<256xf32>
    gpu.barrier
    %y = memref.load %b[%i] : memref<256xf32>
    %quotient = arith.divf %x, %y : f32
    memref.store %quotient, %b[%i] : memref<256xf32>
    gpu.barrier
    %z = memref.load %a[%i] : memref<256xf32>
    %is_nan = arith.cmpf uno, %z, %z : f32
    memref.store %is_nan, %flags[%i] : memref<256xi1>
    gpu.return
  }
}
