//! `gpu.memcpy` and `gpu.memset` of views, and of any element type.
//!
//! Upstream copies from the start of each buffer, whatever the view's offset, and fills only whole buffers of 16 or 32
//! bits. Here each becomes copies or fills of runs of consecutive elements. Every operation must have one stream.

use melior::ir::TypeLike;

use crate::Result;
use crate::build::{Builder, IntegerTest, Layout};
use crate::mlir::{Ir, Op, Type, TypeExt, Types, Value, ValueExt};
use crate::pipeline::PassOptions;

pub(crate) fn expand_copies(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    let descriptor = ir.attributes().parse_type("!llvm.struct<(ptr, ptr, i64, array<1 x i64>, array<1 x i64>)>")?;
    let sizes = ir.attributes().parse_type("!llvm.array<1 x i64>")?;
    for op in ir.root().walk().into_iter().filter(|op| matches!(op.name(), "gpu.memcpy" | "gpu.memset")) {
        if let [stream, target, source] = op.operands()[..]
            && op.results().len() == 1
        {
            Expansion { stream, target, source, descriptor, sizes }.replace(ir, op);
        }
    }
    Ok(())
}

/// A type of the LLVM dialect that takes as much room as `element`.
fn storage<'a>(types: Types<'a>, element: Type<'a>) -> Option<Type<'a>> {
    if element.is_vector() {
        let shape = element.vector_shape();
        let scalar = storage(types, element.element())?;
        let (length, rows) = shape.split_last().map_or((1, &[][..]), |(length, rows)| (*length, rows));
        return Some(types.structure(&vec![types.vector(&[length], scalar); rows.iter().product::<u64>() as usize]));
    }
    if let Some(part) = element.complex_part() {
        return Some(types.structure(&[storage(types, part)?; 2]));
    }
    let bits = element.bit_width().or(element.is_index().then_some(64));
    bits.map(|bits| types.integer(bits)).or(element.is_llvm_pointer_type().then_some(element))
}

/// Views of one shape, cut into runs of one length whose elements are consecutive in all of them.
struct Runs<'a> {
    layouts: Vec<Layout<'a>>,
    /// For each dimension, how many runs lie along it: 1 for those that are inside a run.
    along: Vec<Value<'a>>,
    count: Value<'a>,
    length: Value<'a>,
}

impl<'a> Runs<'a> {
    fn of(build: Builder<'a>, views: &[Value<'a>]) -> Self {
        let layouts: Vec<_> = views.iter().map(|&view| build.layout(view)).collect();
        let one = build.index(1);
        let mut along = layouts[0].sizes.clone();
        let mut count = one;
        let mut length = one;
        let mut is_dense = build.boolean(true);
        for (dimension, size) in along.iter_mut().enumerate().rev() {
            let is_single = build.compare(IntegerTest::Equal, *size, one);
            for layout in &layouts {
                let continues = build.compare(IntegerTest::Equal, layout.strides[dimension], length);
                is_dense = build.and(is_dense, build.binary("arith.ori", continues, is_single));
            }
            length = build.select(is_dense, build.multiply(length, *size), length);
            *size = build.select(is_dense, one, *size);
            count = build.multiply(count, *size);
        }
        // An empty view has one run, which is empty.
        let is_empty = build.compare_with(IntegerTest::Equal, build.multiply(count, length), 0);
        let along = along.into_iter().map(|size| build.binary("arith.maxsi", size, one)).collect();
        Self {
            layouts,
            along,
            count: build.select(is_empty, one, count),
            length: build.select(is_empty, build.index(0), length),
        }
    }

    /// Where the run with this number starts in the view with this one.
    fn start(&self, build: Builder<'a>, view: usize, mut number: Value<'a>) -> Place<'a> {
        let mut indices = self.along.clone();
        for index in indices.iter_mut().rev() {
            (*index, number) =
                (build.binary("arith.remui", number, *index), build.binary("arith.divui", number, *index));
        }
        Place { buffer: self.layouts[view].base, offset: self.layouts[view].offset_of(build, &indices) }
    }
}

/// An element of a buffer.
#[derive(Clone, Copy)]
struct Place<'a> {
    buffer: Value<'a>,
    offset: Value<'a>,
}

struct Expansion<'a> {
    stream: Value<'a>,
    target: Value<'a>,
    /// A memref to copy, or a value to fill with.
    source: Value<'a>,
    /// What a memref of rank 1 is lowered to, and the type of its sizes and strides.
    descriptor: Type<'a>,
    sizes: Type<'a>,
}

impl<'a> Expansion<'a> {
    fn replace(&self, ir: &'a Ir<'_>, op: Op<'a>) {
        let is_copy = op.name() == "gpu.memcpy";
        let views = if is_copy { vec![self.target, self.source] } else { vec![self.target] };
        let is_word = matches!(self.source.ty().bit_width(), Some(16 | 32));
        let is_plain = (is_copy || is_word) && views.iter().all(|view| view.ty().has_identity_layout());
        let is_strided = views.iter().all(|view| view.ty().strides_and_offset().is_some());
        if is_plain || !is_strided || storage(ir.types(), self.target.ty().element()).is_none() {
            return;
        }
        let build = Builder::before(ir, op);
        let runs = Runs::of(build, &views);
        let one_run = |build: Builder<'a>, number| {
            let target = runs.start(build, 0, number);
            if is_copy {
                self.copy(build, target, runs.start(build, 1, number), runs.length)
            } else if is_word {
                self.issue(build, "gpu.memset", self.run(build, target, runs.length), self.source)
            } else {
                self.fill_by_doubling(build, target, runs.length)
            }
        };
        // The first run comes last, outside the loop, since the conversion wants a token straight from an operation.
        build.count(build.index(1), runs.count, &[], |build, number, _| {
            one_run(build, number);
            Vec::new()
        });
        ir.replace(op, &[one_run(build, build.index(0))]);
    }

    /// A memref with the identity layout that starts at `place`. No operation makes one, so its descriptor is built.
    fn run(&self, build: Builder<'a>, place: Place<'a>, length: Value<'a>) -> Value<'a> {
        let types = build.types();
        let element = place.buffer.ty().element();
        let long = |value| build.resize_signed(value, types.integer(64));
        let start = build.cast("llvm.inttoptr", long(build.address(place.buffer)), types.pointer(0));
        let start = build.advance(start, long(place.offset), storage(types, element).unwrap_or(element));
        let [length, stride] = [length, build.index(1)].map(|value| build.structure(self.sizes, &[long(value)]));
        let descriptor = build.structure(self.descriptor, &[start, start, long(build.index(0)), length, stride]);
        build.relabel(descriptor, types.memref(&[None], element, None, None))
    }

    /// Returns the token.
    fn issue(&self, build: Builder<'a>, name: &str, target: Value<'a>, source: Value<'a>) -> Value<'a> {
        build.value(name, &[self.stream, target, source], self.stream.ty(), &[])
    }

    fn copy(&self, build: Builder<'a>, target: Place<'a>, source: Place<'a>, length: Value<'a>) -> Value<'a> {
        self.issue(build, "gpu.memcpy", self.run(build, target, length), self.run(build, source, length))
    }

    /// Copies the value to the first element, and then doubles what is filled until that is all.
    fn fill_by_doubling(&self, build: Builder<'a>, target: Place<'a>, length: Value<'a>) -> Value<'a> {
        let zero = build.index(0);
        let one = build.index(1);
        let cell = build.allocate(build.types().memref(&[], self.source.ty(), None, None));
        build.store(self.source, cell, &[]);
        self.copy(build, target, Place { buffer: cell, offset: zero }, build.binary("arith.minsi", length, one));
        // Drivers have read memory that is not pinned by the time that they return.
        build.op("memref.dealloc", &[cell], &[], &[]);

        let extend = |build: Builder<'a>, filled| {
            let rest = Place { offset: build.add(target.offset, filled), ..target };
            let missing = build.binary("arith.maxsi", build.subtract(length, filled), zero);
            self.copy(build, rest, target, build.binary("arith.minsi", filled, missing))
        };
        // The doublings that are whole, and then what is left.
        let leading_zeros = build
            .unary("math.ctlz", build.resize_signed(build.binary("arith.ori", length, one), build.types().integer(64)));
        let doublings = build.subtract(build.index(63), build.resize_signed(leading_zeros, length.ty()));
        let filled = build.count(zero, doublings, &[one], |build, _, filled| {
            extend(build, filled[0]);
            vec![build.add(filled[0], filled[0])]
        });
        extend(build, filled[0])
    }
}
