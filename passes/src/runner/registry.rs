//! This crate's passes, by the names that flags and pipelines use.

use crate::device::memory_spaces;
use crate::mends::{self, Setting, stack_scopes, strides};
use crate::mlir::{Ir, Nesting, Op};
use crate::pipeline::PassOptions;
use crate::scalars::{arith, atomics, math, narrow_floats};
use crate::{Result, amd, device, host, loops, nvidia, vectors};

/// A pass written in Rust. It works on everything inside whichever operation it is run on.
pub struct Pass {
    /// Its flag, without dashes.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// The options that it takes.
    pub options: &'static [&'static str],
    run: fn(&mut Ir<'_>, &PassOptions) -> Result<()>,
    /// The workaround that it is, if it is nothing else. With that off, it does nothing.
    mend: Option<&'static str>,
}

impl Pass {
    /// The pass called `name`.
    pub fn named(name: &str) -> Option<&'static Self> {
        PASSES.iter().find(|pass| pass.name == name)
    }

    const fn mending(self, name: &'static str) -> Self {
        Self { mend: Some(name), ..self }
    }

    /// Runs it with the options in `options`.
    pub fn run(&self, ir: &mut Ir<'_>, options: &str) -> Result<()> {
        let options = PassOptions::parse(self.name, options, self.options)?;
        if self.mend.is_some_and(|name| !ir.mends(name)) {
            return Ok(());
        }
        ir.context().dump(self.name, false, ir.root());
        ir.context().run_pass(&format!("the pass `{}`", self.name), || (self.run)(ir, &options))?;
        ir.context().dump(self.name, true, ir.root());
        Ok(())
    }
}

const fn pass(
    name: &'static str,
    options: &'static [&'static str],
    run: fn(&mut Ir<'_>, &PassOptions) -> Result<()>,
    summary: &'static str,
) -> Pass {
    Pass { name, summary, options, run, mend: None }
}

/// Does what a lowering has done already, for a user who names the pass by itself.
fn expand_all_reduce(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    device::prepare_all_reduce(ir, options)?;
    let is_in_structure = |op: Op<'_>| op.parent().is_some_and(|holder| holder.dialect() == "scf");
    if ir.root().find("gpu.all_reduce").into_iter().any(is_in_structure) {
        let setting = Setting { nesting: Nesting::Implicit, verifies: false, index_bits: None, is_named: false };
        mends::run_with_defaults(ir, "convert-scf-to-cf", setting)?;
    }
    device::expand_all_reduce(ir)
}

/// Every pass, in the order in which a compile would meet them.
#[rustfmt::skip]
pub static PASSES: &[Pass] = &[
    pass("gpu-import-symbols", &[], host::import_symbols,
        "Copy the functions and constants that a gpu.module uses into it"),
    pass("gpu-flatten-modules", &[], host::flatten_modules,
        "Merge nested modules that hold host code into their parent"),
    pass("gpu-distribute-loops", &[], loops::distribute,
        "Spread scf.forall and scf.parallel loops over the blocks and threads that they are mapped to"),
    pass("gpu-prepare-launches", &[], host::prepare_launches,
        "Fold a gpu.launch's block sizes, and keep its tuning attributes through outlining"),
    pass("gpu-infer-launch-bounds", &[], host::infer_launch_bounds,
        "Record on each kernel the block sizes that it is launched with"),
    pass("gpu-keep-variant", &["target"], device::variants::keep_variant,
        "Keep one target's code in the kernels of a tensor program that have code for several"),
    pass("gpu-describe-kernels", &["assume", "bare-pointers", "index-bitwidth"], device::describe_kernels,
        "Note each kernel's argument types and promises, for the kernel table"),
    pass("gpu-map-memory-spaces", &["to"], memory_spaces::map,
        "Spell memory spaces as the host's or the GPU's conversion needs"),
    pass("gpu-lower-buffers", &[], device::lower_buffers,
        "Lower workgroup and private allocations, and copies, in device code"),
    pass("gpu-free-loop-allocas", &[], stack_scopes::free_each_iteration,
        "Free what a loop's body allocates on the stack at the end of each iteration").mending("loop-allocas"),
    pass("gpu-lower-vectors", &[], vectors::lower,
        "Reduce n-D vector operations to those that convert to LLVM"),
    pass("gpu-expand-scalars", &[], arith::expand,
        "Expand directed rounding, and the arithmetic that a conversion gets wrong"),
    pass("gpu-expand-math", &[], math::expand,
        "Expand the math operations that a conversion lacks for some types"),
    pass("gpu-expand-atomics", &[], atomics::expand,
        "Run before and after conversion, to make valid compare-and-swap loops of products and generic updates"),
    pass("gpu-assume-aligned", &[], device::assume_aligned,
        "Align the vector accesses of the functions that have the promise `aligned`"),
    pass("gpu-lower-prints", &[], device::lower_prints,
        "Lower scalar vector.print to gpu.printf, and fit printf's arguments to its format"),
    pass("gpu-allow-negative-strides", &[], strides::allow_negative,
        "Compute the offsets of loads and stores whose views may run backwards").mending("negative-strides"),
    pass("gpu-prepare-all-reduce", &[], device::prepare_all_reduce,
        "Check that every thread reaches each gpu.all_reduce, and put a barrier after one that may run again"),
    pass("gpu-expand-all-reduce", &[], expand_all_reduce,
        "Expand gpu.all_reduce into shuffles and workgroup memory"),
    pass("gpu-prepare-subgroup-ops", &["subgroup-size"], device::prepare_subgroup_ops,
        "Lower subgroup ids and sizes, split wide shuffles, and check widths and launches"),
    pass("gpu-expand-narrow-floats", &[], narrow_floats::expand,
        "Lower the operations on floats of 8 bits and fewer to integer arithmetic"),
    pass("gpu-narrow-floats-to-rocdl", &["chip"], amd::lower_narrow_floats,
        "The same, with an AMD chip's instructions where it has them"),
    pass("gpu-narrow-floats-to-nvvm", &["chip"], nvidia::lower_narrow_floats,
        "The same, with an NVIDIA chip's instructions where it has them"),
    pass("gpu-subgroup-to-rocdl", &["chip", "subgroup-size"], amd::lower_subgroup_ops,
        "Lower shuffles, subgroup reductions and broadcasts for AMD"),
    pass("gpu-shuffle-to-rocdl", &[], amd::lower_irregular_shuffles,
        "Lower only the shuffles that convert-gpu-to-rocdl gets wrong"),
    pass("gpu-mma-to-rocdl", &["chip", "subgroup-size"], amd::lower_matrix_ops,
        "Lower gpu.subgroup_mma operations to WMMA or MFMA"),
    pass("gpu-assert-to-trap", &[], amd::lower_asserts,
        "Lower cf.assert in device code to a message and a trap"),
    pass("gpu-prints-to-rocdl", &[], amd::lower_prints,
        "Lower gpu.printf to the device library's calls for HIP"),
    pass("gpu-prints-to-nvvm", &[], nvidia::lower_prints,
        "Lower gpu.printf and cf.assert to calls of NVIDIA's driver"),
    pass("gpu-dims-to-rocdl", &["code-object-version"], amd::lower_dimensions,
        "Read block and grid sizes on AMD without the device libraries"),
    pass("gpu-fold-block-sizes", &[], nvidia::fold_block_sizes,
        "Make a kernel's known block sizes constants"),
    pass("gpu-subgroup-to-nvvm", &["chip"], nvidia::lower_subgroup_ops,
        "Lower shuffles, subgroup reductions and broadcasts for NVIDIA"),
    pass("gpu-shuffle-to-nvvm", &[], nvidia::lower_irregular_shuffles,
        "Lower only the shuffles that convert-gpu-to-nvvm gets wrong"),
    pass("gpu-mma-elementwise-to-nvvm", &["chip"], nvidia::lower_matrix_elementwise,
        "Lower every kind of gpu.subgroup_mma_elementwise, and constant factors, for NVIDIA"),
    pass("gpu-mma-match-layouts", &[], mends::fragments::match_matrix_layouts,
        "Mark each gpu.subgroup_mma_compute with the layouts in which its factors were loaded").mending("factor-layouts"),
    pass("gpu-mma-split-f32", &[], nvidia::split_f32_products,
        "Make each gpu.subgroup_mma_compute of f32 three products of tf32, which keep its precision").mending("single-tf32-products"),
    pass("nvvm-load-small-fragments", &[], mends::fragments::load_small_fragments,
        "Turn each nvvm.wmma.load of one register into a call of its intrinsic").mending("small-fragments"),
    pass("nvgpu-bf16-to-nvvm", &[], nvidia::lower_bf16_products,
        "Lower nvgpu.mma.sync on bf16"),
    pass("nvvm-fence-atomics", &[], mends::atomic_orderings::fence_atomics,
        "Put fences around each llvm.atomicrmw that has an ordering").mending("atomic-orderings"),
    pass("nvgpu-erase-descriptor-types", &[], nvidia::erase_descriptor_types,
        "Replace tensor map descriptors in signatures with pointers"),
    pass("gpu-raise-math-intrinsics", &[], device::raise_math_intrinsics,
        "Turn llvm.intr.sin and its kin into math operations, which become library calls"),
    pass("gpu-strip-c-wrappers", &[], mends::c_wrappers::strip_c_wrappers,
        "Run before and after a GPU conversion, to drop the _mlir_ciface_ wrappers that were not asked for").mending("c-wrappers"),
    pass("llvm-zero-globals", &[], device::zeros::zero_globals,
        "Give an llvm.mlir.global that is all zeros no list of its elements"),
    pass("llvm-place-allocas", &["address-space"], device::place_allocas,
        "Move llvm.alloca to the stack's address space, or to workgroup memory"),
    pass("rocdl-drop-lane-ranges", &[], mends::lane_ranges::drop_lane_ranges,
        "Take off rocdl.mbcnt.lo the range that the upper half of a wave exceeds").mending("lane-ranges"),
    pass("rocdl-mark-kernels", &[], amd::mark_kernels,
        "Make each kernel an AMD kernel, with its launch bounds"),
    pass("nvvm-mark-kernels", &[], nvidia::mark_kernels,
        "Make each kernel an NVIDIA kernel, with its launch bounds"),
    pass("gpu-copy-by-device", &[], host::copy_by_device,
        "Make a gpu.memcpy of each host-side memref.copy of the device's memory"),
    pass("gpu-sequence-async", &[], host::sequence_async,
        "Give each host-side gpu operation the one stream that gpu-to-llvm needs"),
    pass("gpu-expand-copies", &[], host::expand_copies,
        "Cut gpu.memcpy and gpu.memset of views into runs, and fill with any element type"),
    pass("gpu-fit-launch-arguments", &[], host::fit_launch_arguments,
        "Narrow the indices that a lowered launch passes to the kernel's index width"),
    pass("gpu-flatten-locations", &[], device::flatten_locations,
        "Make each location a plain file position, dropping debug information").mending("nested-locations"),
];
