//! Block numbers, and block and grid sizes, read from what the runtime passes. Upstream calls ockl for them, which would make nearly
//! every kernel need ROCm's device libraries.

use crate::Result;
use crate::analysis::symbols::enclosing_function;
use crate::build::Builder;
use crate::device::kernels::{known_block_size, known_grid_size};
use crate::mlir::{AttributeExt, Ir, Op, Value};
use crate::pipeline::PassOptions;

/// The address space of memory that no kernel writes.
const CONSTANT: u32 = 4;
/// `inbounds`, in `LLVM::GEPNoWrapFlags`.
const IN_BOUNDS: i64 = 3;

pub(crate) fn lower_dimensions(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let has_hidden_sizes = options.get::<u32>("code-object-version")?.is_none_or(|version| version >= 5);
    for op in ir.root().walk() {
        if !matches!(op.name(), "gpu.block_dim" | "gpu.block_id" | "gpu.grid_dim" | "gpu.global_id") {
            continue;
        }
        let name = op.attribute("dimension").map(AttributeExt::keyword).unwrap_or_default();
        let axis = ["x", "y", "z"].iter().position(|axis| *axis == name).unwrap_or(0);
        let build = Builder::before(ir, op);
        let sizes = Sizes { build, function: enclosing_function(op), axis, has_hidden_sizes };
        let result = match op.name() {
            "gpu.block_dim" => sizes.of_block(),
            "gpu.grid_dim" => sizes.of_grid(),
            "gpu.block_id" => build.resize_unsigned(sizes.block_id(op)?, build.types().index()),
            _ => {
                // A grid has fewer than 2³² threads along each axis.
                let word = |index| build.resize_unsigned(index, build.types().integer(32));
                let start = build.multiply(sizes.block_id(op)?, word(sizes.of_block()));
                let id = build.add(start, word(build.launch_index("gpu.thread_id", axis)?));
                build.resize_unsigned(id, build.types().index())
            }
        };
        ir.replace(op, &[result]);
    }
    Ok(())
}

/// A launch's sizes along one axis.
struct Sizes<'a> {
    build: Builder<'a>,
    function: Option<Op<'a>>,
    axis: usize,
    /// From code object version 5 they are hidden arguments. Before, only the dispatch packet has them.
    has_hidden_sizes: bool,
}

impl<'a> Sizes<'a> {
    /// Reads this axis's element of the array at byte `start` of the hidden arguments, or of the packet.
    fn read(&self, start: usize, bits: u32) -> Value<'a> {
        let build = self.build;
        let make = self.build.attributes();
        let types = self.build.types();
        let source = if self.has_hidden_sizes { "amdgcn.implicitarg.ptr" } else { "amdgcn.dispatch.ptr" };
        let base = build.intrinsic(source, &[], types.pointer(CONSTANT));
        let place = [
            ("elem_type", make.of_type(types.integer(8))),
            ("rawConstantIndices", make.i32s(&[(start + self.axis * bits as usize / 8) as i32])),
            ("noWrapFlags", make.integer(types.integer(32), IN_BOUNDS)),
        ];
        let field = build.value("llvm.getelementptr", &[base], types.pointer(CONSTANT), &place);
        let value = build.value("llvm.load", &[field], types.integer(bits), &[("invariant", make.unit())]);
        build.resize_unsigned(value, types.index())
    }

    fn known_block(&self) -> Option<i64> {
        self.function.and_then(known_block_size)?.get(self.axis).copied()
    }

    fn known_grid(&self) -> Option<i64> {
        self.function.and_then(known_grid_size)?.get(self.axis).copied()
    }

    /// The block's number in 32 bits, with all that is known of its range. Upstream would extend it with its sign.
    fn block_id(&self, op: Op<'a>) -> Result<Value<'a>> {
        let by_threads =
            self.known_block().filter(|&size| size > 0).map(|size| (1_u64 << 32).div_ceil(size as u64) as i64);
        let declared = op.attribute("upper_bound").and_then(AttributeExt::as_integer);
        let bound = [by_threads, declared, self.known_grid()].into_iter().flatten().min();
        let mut attributes = Vec::new();
        if let Some(bound @ 1..=0x7fff_ffff) = bound {
            let range = self.build.attributes().parse(&format!("#llvm.constant_range<i32, 0, {bound}>"))?;
            attributes.push(("range", range));
        }
        let name = format!("rocdl.workgroup.id.{}", ["x", "y", "z"][self.axis]);
        Ok(self.build.value(&name, &[], self.build.types().integer(32), &attributes))
    }

    fn of_block(&self) -> Value<'a> {
        match self.known_block() {
            Some(size) => self.build.index(size),
            None => self.read(if self.has_hidden_sizes { 12 } else { 4 }, 16),
        }
    }

    fn of_grid(&self) -> Value<'a> {
        match self.known_grid() {
            Some(size) => self.build.index(size),
            None if self.has_hidden_sizes => self.read(0, 32),
            // The packet counts threads. MLIR's kernels have only whole blocks, so they divide evenly.
            None => self.build.binary("arith.divui", self.read(12, 32), self.of_block()),
        }
    }
}
