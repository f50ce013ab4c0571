//! Seeded mutations of targets and kernels, over every chip. Each must give a sound object or a located error.
//! `GPU_OPT_SWEEP=SEED,ROUNDS` runs a longer sweep.

use fastrand::Rng;
use gpu_opt::objects::Format;
use gpu_opt::{Compiler, Kind, Object, Options, Payload, Pipeline, Source};

use crate::support::{judge, kernel};

const AMD_PARAMETERS: &[&str] = &[
    "O = 0",
    "O = 3",
    "O = -1",
    "abi = \"400\"",
    "abi = \"500\"",
    "abi = \"7\"",
    "flags = {wave64}",
    "flags = {no_wave64}",
    "flags = {fast}",
    "features = \"+xnack\"",
    "features = \"-sramecc,+cumode\"",
    "features = \"+wavefrontsize32\"",
    "features = \"+tgsplit\"",
    "features = \"+mai-insts\"",
    "features = \"-dpp\"",
    "features = \"-fma-mix-insts,-packed-fp32-ops\"",
    "features = \"-mai-insts\"",
    "features = \"-real-true16\"",
    "features = \"+enable-flat-scratch\"",
    "triple = \"r600\"",
];
const NVIDIA_PARAMETERS: &[&str] = &[
    "O = 0",
    "O = 3",
    "flags = {fast}",
    "flags = {ftz}",
    "features = \"+ptx60\"",
    "features = \"+ptx87\"",
    "features = \"+ptx90\"",
    "features = \"+sm_80\"",
    "features = \"-ptx70\"",
    "triple = \"nvptx-nvidia-cuda\"",
];
/// Each may use `%x`, `%i` and `%buffer`, and leaves an `f32` in `%r`.
const STATEMENTS: &[&str] = &[
    "%r = gpu.subgroup_reduce maxnumf %x : (f32) -> f32",
    "%r = gpu.subgroup_reduce add %x cluster(size = 16, stride = 4) : (f32) -> f32",
    "%r = gpu.all_reduce mul %x {} : (f32) -> f32",
    "%r = gpu.subgroup_broadcast %x, first_active_lane : f32",
    "%o = arith.constant 32 : i32\n%w = arith.constant 64 : i32\n%r, %ok = gpu.shuffle xor %x, %o, %w : f32",
    "%r = memref.atomic_rmw addf %x, %buffer[%i] : (f32, memref<256xf32>) -> f32",
    "%r = memref.atomic_rmw maximumf %x, %buffer[%i] : (f32, memref<256xf32>) -> f32",
    "%d = arith.extf %x : f32 to f64\n%s = math.sin %d : f64\n%r = arith.truncf %s : f64 to f32",
    "%h = arith.truncf %x : f32 to bf16\n%s = math.exp %h : bf16\n%r = arith.extf %s : bf16 to f32",
    "%n = arith.fptosi %x : f32 to i128\n%q = arith.divsi %n, %n : i128\n%r = arith.sitofp %q : i128 to f32",
    "%q = arith.extf %x : f32 to f128\n%s = arith.divf %q, %q : f128\n%p = arith.addf %s, %q : f128\n%r = arith.truncf %p : f128 to f32",
    "%ok = arith.cmpf ord, %x, %x : f32\ncf.assert %ok, \"NaN\"\n%r = arith.negf %x : f32",
    "gpu.printf \"%f\\n\", %x : f32\n%r = arith.negf %x : f32",
    "%m = memref.alloca(%i) : memref<?xf32>\nmemref.store %x, %m[%i] : memref<?xf32>\n%j = gpu.block_id x\n%r = memref.load %m[%j] : memref<?xf32>",
    "%m = memref.alloc() : memref<14000xf32, 3>\nmemref.store %x, %m[%i] : memref<14000xf32, 3>\n%j = gpu.grid_dim y\n%r = memref.load %m[%j] : memref<14000xf32, 3>",
    "%m = gpu.subgroup_mma_constant_matrix %x : !gpu.mma_matrix<16x16xf32, \"COp\">
     gpu.subgroup_mma_store_matrix %m, %buffer[%i] {leadDimension = 16 : index} : !gpu.mma_matrix<16x16xf32, \"COp\">, memref<256xf32>
     %r = arith.negf %x : f32",
    "%j = gpu.cluster_id x\n%r = memref.load %buffer[%j] : memref<256xf32>",
    "%r = llvm.call_intrinsic \"llvm.amdgcn.tanh\"(%x) : (f32) -> f32",
    "%r = llvm.call_intrinsic \"llvm.nvvm.ex2.approx\"(%x) : (f32) -> f32",
    "%r = llvm.inline_asm \"v_mov_b32 $0, $1\", \"=v,v\" %x : (f32) -> f32",
];

fn mutant(rng: &mut Rng, chip: &str) -> String {
    let (dialect, parameters) =
        if chip.starts_with("gfx") { ("rocdl", AMD_PARAMETERS) } else { ("nvvm", NVIDIA_PARAMETERS) };
    let parameter = if rng.bool() { format!(", {}", rng.choice(parameters).unwrap()) } else { String::new() };
    let statement =
        format!("{}\nmemref.store %r, %buffer[%i] : memref<256xf32>\ngpu.barrier", rng.choice(STATEMENTS).unwrap());
    let mut text = format!(
        "gpu.module @m [#{dialect}.target<chip = \"{chip}\"{parameter}>] {{\n{} }}",
        kernel("k", 1, 1, &statement)
    )
    .into_bytes();
    if rng.u8(..5) == 0 {
        let at = rng.usize(..text.len());
        text[at] = if text[at].is_ascii_digit() { rng.u8(b'0'..=b'9') } else { rng.u8(b' '..=b'~') };
    }
    String::from_utf8(text).unwrap()
}

/// For these LLVM has no disassembler, and crashes on instructions that they lack.
fn is_gfx6_or_gfx7(chip: &str) -> bool {
    ["gfx6", "gfx7"].iter().any(|old| chip.starts_with(old))
}

fn assert_sound(object: &Object, text: &str) {
    let kernels = object.signatures.len();
    match object.contents.format {
        Format::Hsaco => {
            let listing = judge("llvm-readelf", &["--notes", "--dyn-syms"], &object.bytes);
            assert_eq!(
                (listing.matches(" UND ").count(), listing.matches(".kd\n").count()),
                (1, 2 * kernels),
                "{text}"
            );
            if !is_gfx6_or_gfx7(&object.contents.target) {
                assert!(
                    !judge("llvm-objdump", &["-d"], &object.bytes).contains(".long"),
                    "an instruction does not decode:\n{text}"
                );
            }
        }
        Format::Cubin => assert_eq!(
            judge("cuobjdump", &["-res-usage"], &object.bytes).matches(" Function ").count(),
            kernels,
            "{text}"
        ),
        _ => assert_eq!(String::from_utf8_lossy(&object.bytes).matches(".entry ").count(), kernels, "{text}"),
    }
}

#[test]
fn no_mutant_crashes_or_gives_an_unsound_object() {
    let setting = std::env::var("GPU_OPT_SWEEP").unwrap_or_else(|_| "1,3".into());
    let (seed, rounds) =
        setting.split_once(',').map(|(seed, rounds)| (seed.parse().unwrap(), rounds.parse().unwrap())).unwrap();
    let mut rng = Rng::with_seed(seed);
    let mut compiled = 0;
    let mut refused = 0;
    let mut contained = 0;
    let [binary, assembly] = [Payload::Bin, Payload::Isa].map(|payload| Compiler::new(Options::new().payload(payload)));
    for chip in binary.target_names() {
        // CUDA 13 has no assembler for chips before sm_75, nor for sm_101.
        let has_assembler =
            chip.parse::<gpu_opt::objects::nvidia::Chip>().map_or(true, |chip| chip.sm >= 75 && chip.sm != 101);
        for text in std::iter::repeat_with(|| mutant(&mut rng, &chip)).take(rounds) {
            match if has_assembler { &binary } else { &assembly }
                .run(&Source::new("mutant.mlir", text.clone()), &Pipeline::new().compiling())
            {
                Ok(output) => {
                    for object in &output.objects {
                        assert_sound(object, &text);
                    }
                    compiled += 1;
                }
                Err(error) => {
                    assert!(error.diagnostics().iter().all(|it| it.location.is_some()), "{error}\n{text}");
                    if error.kind() == Kind::Internal {
                        assert!(is_gfx6_or_gfx7(&chip), "{error}\n{text}");
                        contained += 1;
                    }
                    refused += 1;
                }
            }
        }
    }
    println!(
        "{compiled} compiled and {refused} refused, {contained} of those by a contained failure inside LLVM or MLIR"
    );
    assert!(compiled > refused / 2 && refused > 0);
}
