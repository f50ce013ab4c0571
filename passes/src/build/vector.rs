//! Takes vectors apart, and puts them together.

use super::Builder;
use crate::mlir::{Type, TypeExt, Value, ValueExt};

impl<'a> Builder<'a> {
    /// The element, or the vector of lower rank, at `position`.
    pub fn extract(self, vector: Value<'a>, position: &[i64]) -> Value<'a> {
        let element = vector.ty().element();
        let rest = &vector.ty().vector_shape()[position.len()..];
        let ty = if rest.is_empty() { element } else { self.types().vector(rest, element) };
        self.value("vector.extract", &[vector], ty, &[("static_position", self.attributes().i64s(position))])
    }

    pub fn insert(self, part: Value<'a>, vector: Value<'a>, position: &[i64]) -> Value<'a> {
        let position = [("static_position", self.attributes().i64s(position))];
        self.value("vector.insert", &[part, vector], vector.ty(), &position)
    }

    /// A vector of one dimension. There must be at least one element.
    pub fn vector_of(self, elements: &[Value<'a>]) -> Value<'a> {
        let ty = self.types().vector(&[elements.len() as u64], elements[0].ty());
        self.value("vector.from_elements", elements, ty, &[])
    }

    pub fn broadcast(self, value: Value<'a>, to: Type<'a>) -> Value<'a> {
        self.cast("vector.broadcast", value, to)
    }

    /// The same elements, in the same order, in another shape.
    pub fn reshape(self, vector: Value<'a>, shape: &[u64]) -> Value<'a> {
        self.cast("vector.shape_cast", vector, self.types().vector(shape, vector.ty().element()))
    }

    /// Orders the dimensions of `value`, which `labels` name, as `wanted` does. `wanted` has each label with its
    /// size, and the value is repeated along the dimensions that it lacks.
    pub fn arrange(self, value: Value<'a>, labels: &[usize], wanted: &[(usize, u64)]) -> Value<'a> {
        let vector = |dimensions: &[(usize, u64)]| {
            let shape: Vec<_> = dimensions.iter().map(|&(_, size)| size).collect();
            self.types().vector(&shape, value.ty().element())
        };
        // A broadcast adds dimensions only at the front.
        let mut widened = wanted.to_vec();
        widened.sort_by_key(|(label, _)| labels.iter().position(|own| own == label));
        let repeated = self.broadcast(value, vector(&widened));
        if widened == wanted {
            return repeated;
        }
        let source = |dimension| widened.iter().position(|other| other == dimension).unwrap_or_default() as i64;
        let permutation: Vec<_> = wanted.iter().map(source).collect();
        let permutation = [("permutation", self.attributes().i64s(&permutation))];
        self.value("vector.transpose", &[repeated], vector(wanted), &permutation)
    }
}
