//! One row for each workaround.
//!
//! `--without-mend=NAME` turns one off. Its reproducer is the test `lit/mends/NAME.mlir`, which runs twice: it must go
//! wrong with the workaround off, and right with it on. So a new LLVM shows by itself which rows to delete.

use std::ops::RangeInclusive;

/// A workaround of a fault in LLVM or MLIR.
#[derive(Debug)]
pub struct Mend {
    /// The name of its switch and of its reproducer.
    pub name: &'static str,
    /// What goes wrong without it.
    pub fault: &'static str,
    /// The numbers of the reports and the fixes in `llvm/llvm-project`, where some are known.
    pub upstream: &'static [u32],
    /// The releases that are known to have the fault.
    pub versions: RangeInclusive<u32>,
    /// The file that does the work, whose header says where it hooks in.
    pub file: &'static str,
}

const fn in_22(name: &'static str, upstream: &'static [u32], file: &'static str, fault: &'static str) -> Mend {
    Mend { name, fault, upstream, versions: 22..=22, file }
}

/// In the order in which a compile meets them.
#[rustfmt::skip]
pub static MENDS: &[Mend] = &[
    // MLIR's parser and verifier.
    in_22("affine-sums", &[181613], "passes/shim/mends/affine_sums.cpp",
        "`e + ((e floordiv q) * q - 1)` is read as `e mod q`"),
    in_22("dropped-properties", &[], "passes/shim/mends/properties.cpp",
        "A `gpu.func` in generic form loses the properties that are attributes in MLIR 22, and crashes `gpu.all_reduce`"),
    in_22("tensor-memory-chips", &[], "passes/shim/mends/new_chips.cpp",
        "The verifier refuses tcgen05 for sm_100f, sm_103a, sm_110a and their kin"),

    // MLIR's folds and canonicalization patterns.
    in_22("truncation-flags", &[216315], "passes/shim/mends/folds.cpp",
        "Two `arith.trunci` become one with the second's `nsw` and `nuw`"),
    in_22("merged-constant-flags", &[140328, 189164], "passes/shim/mends/folds.cpp",
        "Two sums or products with constants become one that keeps `nsw` and `nuw`, though its constant has wrapped"),
    in_22("index-cast-pairs", &[90238], "passes/shim/mends/folds.cpp",
        "A cast of an `index` to a narrow integer and back is dropped"),
    in_22("integers-rounded-twice", &[], "passes/shim/mends/folds.cpp",
        "An integer that is rounded to a float and then to a narrower one is rounded only once"),
    in_22("complex-folds", &[212751, 212781], "passes/shim/mends/folds.cpp",
        "Complex zeros and ones are dropped whatever their signs, and `log(exp(z))` and `(z + w) - w` become `z`"),
    in_22("while-forwards-twice", &[219456], "passes/shim/mends/folds.cpp",
        "A branch's result that `scf.while` forwards twice gets the other branch's value"),
    in_22("reshaped-broadcasts", &[190230], "passes/shim/mends/folds.cpp",
        "A broadcast and a `vector.shape_cast` become a broadcast that repeats in another order"),

    // MLIR's passes.
    in_22("affine-compositions", &[181613], "passes/src/mends/mod.rs",
        "Maps that compose to `e + ((e floordiv q) * q - 1)` become `e mod q`"),
    in_22("affine-ceilings", &[], "passes/src/mends/affine.rs",
        "`ceildiv` of the least integer has the wrong sign"),
    in_22("complex-sines", &[], "passes/src/mends/complex.rs",
        "`complex.sin` and `complex.cos` lose a small imaginary part, and overflow early"),
    in_22("outlined-variables", &[], "passes/src/mends/outlined_variables.rs",
        "Outlining gives each launch its own copy of a variable"),
    in_22("collapsed-views", &[], "passes/src/mends/strides.rs",
        "A collapsed view takes the stride of a dimension whose size turns out to be 1"),
    in_22("transfers-to-loops", &[], "passes/src/vectors/transfers.rs",
        "A permuted transfer orders its mask wrongly"),
    in_22("transfers-of-columns", &[], "passes/src/vectors/transfers.rs",
        "A transfer of a column checks the bounds of a row"),
    in_22("vector-layouts", &[], "passes/src/vectors/mod.rs",
        "Masked accesses and gathers ignore strides, and vectors of `i1` or `i4` are packed unlike their scalars"),
    in_22("masked-extremes", &[], "passes/src/vectors/reductions.rs",
        "A masked `maximumf` or `minimumf` starts from a wrong value"),
    in_22("directed-roundings", &[], "passes/src/scalars/arith.rs",
        "`arith.truncf` rounds to nearest whatever its mode"),
    in_22("index-ceilings", &[], "passes/src/mends/named.rs",
        "`index.ceildivs` of the least integer has the wrong sign"),
    in_22("loop-allocas", &[], "passes/src/mends/stack_scopes.rs",
        "What a loop's body allocates on the stack is kept until the function returns"),
    in_22("masked-gathers", &[], "passes/src/vectors/gathers.rs",
        "A gather under a `vector.mask` forgets its own mask"),
    in_22("expanded-math", &[], "passes/src/mends/named.rs",
        "The expansion of `math.ceil` loses the sign of a zero, and that of `math.fpowi` the sign of its base"),
    in_22("negative-strides", &[], "passes/src/mends/strides.rs",
        "An access's offset is marked as never negative"),
    in_22("copies-of-views", &[], "passes/src/host/copies.rs",
        "`gpu.memcpy` and `gpu.memset` ignore a view's offset and strides"),
    in_22("printed-widths", &[], "passes/src/device/prints.rs",
        "`gpu.printf` passes its arguments at their own widths, whatever the format reads"),
    in_22("printed-strings", &[], "passes/src/amd/prints.rs",
        "AMD: `%s` sends the host an address that only the device can read"),
    in_22("narrow-shuffles", &[], "passes/src/nvidia/subgroup.rs",
        "A shuffle reads the wrong lanes at the ends of its width. AMD's mend is in the file of the same name"),
    in_22("single-tf32-products", &[], "passes/src/nvidia/split_floats.rs",
        "NVIDIA: a product of f32 matrices rounds its factors to tf32"),
    in_22("parallel-loops", &[], "passes/src/loops/mod.rs",
        "Mapped loops lose their reductions and barriers, and each thread repeats its block's statements"),
    in_22("dropped-mappings", &[], "passes/src/loops/mod.rs",
        "A mapped loop in a kernel loses its mapping, so each thread runs every iteration"),
    in_22("wide-switches", &[], "passes/src/mends/switches.rs",
        "`scf.index_switch` cuts its key and its cases to 32 bits"),
    in_22("last-steps", &[203713], "passes/src/mends/last_steps.rs",
        "A loop whose last step wraps goes on from the least integer"),

    // LLVM's optimizer.
    in_22("overflowing-halves", &[], "src/mends/narrowing.rs",
        "An integer that is infinite as an f16 is finite again once that is widened"),
    in_22("bfloats-narrowed", &[], "src/mends/narrowing.rs",
        "A bf16 is rounded to f16 before an operation whose result is, and so overflows or vanishes"),

    // LLVM's back ends.
    in_22("spoiled-neighbours", &[], "src/mends/narrowing.rs",
        "AMD: a float that is out of a narrow integer's range spoils the integer that is packed beside it"),
    in_22("merged-float-atomics", &[223608], "shim/mends/float_atomics.cpp",
        "AMD: a wave's atomic additions of floats are merged, into a sum that no order of them gives"),
    in_22("irreducible-loops", &[], "shim/mends/irreducible_loops.cpp",
        "AMD: in a loop with several entries, an edge beside a back edge loses the values that it passes"),
    in_22("two-back-edges", &[210695], "shim/mends/back_edges.cpp",
        "AMD: a loop with two back edges loses the values of the lanes that take the second"),
    in_22("chosen-zeros", &[], "shim/mends/zero_choices.cpp",
        "`x < 0 ? x : 0` becomes a minimum, which is -0 where `x` is"),
    in_22("byte-permutes", &[198708], "shim/mends/combines.cpp",
        "AMD: a byte permute takes copies of a sign for zeros, or for the bytes of a value"),
    in_22("byte-dot-products", &[198412], "shim/mends/combines.cpp",
        "AMD: a dot product of four bytes takes any operation between its terms for a sum"),
    in_22("carries", &[204362], "shim/mends/combines.cpp",
        "AMD: a sum that has wrapped is merged into the addition of a carry, whose carry out then counts it"),
    in_22("selected-nans", &[213029], "shim/mends/combines.cpp",
        "AMD: `x one K ? y : K` gives a NaN in place of `K`"),
    in_22("narrow-leading-zeros", &[], "shim/mends/combines.cpp",
        "AMD: `x == 0 ? -1 : ctlz(x)` counts the zeros of 32 bits, though `x` has fewer"),
    in_22("signs-of-doubles", &[], "shim/mends/combines.cpp",
        "AMD: a vector of 16-bit floats does not get the signs of f64s that are rounded for it"),
    in_22("negated-vectors", &[], "shim/mends/combines.cpp",
        "AMD: of a vector of floats that is made from integers, only the last is negated"),
    in_22("subtractions-from-zero", &[], "shim/mends/combines.cpp",
        "AMD: `0 - x` is taken for `-x`, which is -0 where `x` is 0"),
    in_22("mixed-signs", &[], "shim/mends/combines.cpp",
        "AMD: the sign of a bf16 cannot be copied to an f16, nor the other way"),
    in_22("sign-masks-of-pairs", &[], "shim/mends/combines.cpp",
        "AMD: a mask of the signs of two words crashes the selection of its user"),
    in_22("three-input-logic", &[198373, 198419, 198556], "src/mends/three_input_logic.rs",
        "AMD, gfx950: logic that uses a term twice gets the wrong truth table"),
    in_22("whole-wave-constants", &[], "shim/mends/whole_wave_constants.cpp",
        "AMD: a constant that whole-wave code shares with other code overwrites what the inactive lanes keep"),
    in_22("wide-literals", &[], "shim/mends/wide_literals.cpp",
        "AMD: a constant of 64 bits that is moved to scalar registers loses its upper half"),
    in_22("shifts-into-sign", &[200924], "shim/mends/combines.cpp",
        "NVIDIA: a shift into the sign bit that is then extended has the wrong sign"),
    in_22("denormal-atomics", &[], "shim/mends/denormal_atomics.cpp",
        "NVIDIA: an atomic addition of f32 flushes denormals"),
    in_22("packed-parameters", &[222240], "shim/mends/signatures.cpp",
        "NVIDIA: parameters that are vectors of `i1`, `i4` or `i24` are misread, and an `i24` is declared as `.u24`"),
    in_22("padded-variables", &[201246], "src/vendors/nvvm/code_generator.rs",
        "NVIDIA: a variable's first value lacks the padding after a vector of three"),
];
