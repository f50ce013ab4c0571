//! Loads, stores, allocations and views.

use super::Builder;
use crate::mlir::{DYNAMIC, NewOp, NewRegion, Type, TypeExt, Value, ValueExt};

/// A memref taken apart. The offset and the strides count elements.
pub(crate) struct Layout<'a> {
    /// A memref of rank 0 at the start of the buffer.
    pub base: Value<'a>,
    pub offset: Value<'a>,
    pub sizes: Vec<Value<'a>>,
    pub strides: Vec<Value<'a>>,
}

impl<'a> Layout<'a> {
    /// How far from the base the element at `indices` is.
    pub fn offset_of(&self, build: Builder<'a>, indices: &[Value<'a>]) -> Value<'a> {
        let terms = indices.iter().zip(&self.strides);
        terms.fold(self.offset, |sum, (&index, &stride)| build.add(build.multiply(index, stride), sum))
    }

    /// A view of the `length` consecutive elements that start `offset` past the base.
    pub fn run_at(&self, build: Builder<'a>, offset: Value<'a>, length: u64) -> Value<'a> {
        let base = self.base.ty();
        let make = build.attributes();
        let ty = build.types().memref(&[Some(length)], base.element(), Some(make.strided(&[1])), base.memory_space());
        Self { base: self.base, offset, sizes: Vec::new(), strides: Vec::new() }.view(build, ty)
    }

    /// Puts the parts together as a memref of type `ty`. Only those that the type leaves dynamic are read.
    pub fn view(&self, build: Builder<'a>, ty: Type<'a>) -> Value<'a> {
        let sizes = ty.shape().unwrap_or_default().into_iter().map(|size| size.map_or(DYNAMIC, |size| size as i64));
        let sizes: Vec<_> = sizes.collect();
        let (strides, offset) = ty.strides_and_offset().unwrap_or_default();
        let dynamic = |values: &[Value<'a>], stated: &[i64]| -> Vec<_> {
            values.iter().zip(stated).filter(|(_, stated)| **stated == DYNAMIC).map(|(value, _)| *value).collect()
        };
        let groups = [
            vec![self.base],
            dynamic(&[self.offset], &[offset]),
            dynamic(&self.sizes, &sizes),
            dynamic(&self.strides, &strides),
        ];
        let make = build.attributes();
        let attributes = [
            ("static_offsets", make.i64s(&[offset])),
            ("static_sizes", make.i64s(&sizes)),
            ("static_strides", make.i64s(&strides)),
            build.groups(&groups.each_ref().map(Vec::len)),
        ];
        build.value("memref.reinterpret_cast", &groups.concat(), ty, &attributes)
    }
}

impl<'a> Builder<'a> {
    pub fn load(self, memref: Value<'a>, indices: &[Value<'a>]) -> Value<'a> {
        self.value("memref.load", &[&[memref], indices].concat(), memref.ty().element(), &[])
    }

    pub fn store(self, value: Value<'a>, memref: Value<'a>, indices: &[Value<'a>]) {
        self.op("memref.store", &[&[value, memref], indices].concat(), &[], &[]);
    }

    /// Replaces an element with what `update` makes of it, in a compare-and-swap loop. Returns the old value.
    pub fn update_atomically(
        self,
        memref: Value<'a>,
        indices: &[Value<'a>],
        update: impl FnOnce(Self, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let operands = [&[memref], indices].concat();
        let element = [memref.ty().element()];
        let (op, ends) = self.op_with_regions(
            NewOp { name: "memref.generic_atomic_rmw", operands: &operands, results: &element, attributes: &[] },
            &[NewRegion { arguments: &element, terminator: "memref.atomic_yield" }],
        );
        ends[0].set_operands(&[update(Self::before(self.ir, ends[0]), op.arguments()[0])]);
        op.results()[0]
    }

    /// `memref.alloc` of a type whose sizes are static.
    pub fn allocate(self, ty: Type<'a>) -> Value<'a> {
        self.value("memref.alloc", &[], ty, &[self.groups(&[0, 0])])
    }

    pub fn size(self, memref: Value<'a>, dimension: usize) -> Value<'a> {
        self.value("memref.dim", &[memref, self.index(dimension as i64)], self.types().index(), &[])
    }

    /// Where a memref's buffer starts, as an index.
    pub fn address(self, memref: Value<'a>) -> Value<'a> {
        self.value("memref.extract_aligned_pointer_as_index", &[memref], self.types().index(), &[])
    }

    /// `memref` must be ranked, with a strided layout.
    pub fn layout(self, memref: Value<'a>) -> Layout<'a> {
        let ty = memref.ty();
        let rank = memref.ty().rank();
        let mut results = vec![self.types().index(); 2 + 2 * rank];
        results[0] = self.types().memref(&[], ty.element(), None, ty.memory_space());
        let parts = self.op("memref.extract_strided_metadata", &[memref], &results, &[]).results();
        let (sizes, strides) = parts[2..].split_at(rank);
        Layout { base: parts[0], offset: parts[1], sizes: sizes.to_vec(), strides: strides.to_vec() }
    }
}
