//! A mapped `scf.forall` or `scf.parallel`, decoded.

use melior::ir::TypeLike;

use crate::build::Builder;
use crate::mlir::{Attribute, AttributeExt, DYNAMIC, Op, Value, ValueExt};
use crate::{Kind, Result, bail};

/// An `scf.forall`'s attributes for its starts, ends and steps.
const STATIC_BOUNDS: [&str; 3] = ["staticLowerBound", "staticUpperBound", "staticStep"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Block,
    Thread,
}

/// The blocks of a grid, or the threads of a block, along x, y or z.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Axis {
    pub level: Level,
    pub dimension: usize,
}

impl Axis {
    pub fn all_of(level: Level) -> [Self; 3] {
        [0, 1, 2].map(|dimension| Self { level, dimension })
    }

    pub fn id(self, build: Builder<'_>) -> Result<Value<'_>> {
        build.launch_index(if self.level == Level::Block { "gpu.block_id" } else { "gpu.thread_id" }, self.dimension)
    }

    pub fn count(self, build: Builder<'_>) -> Result<Value<'_>> {
        build.launch_index(if self.level == Level::Block { "gpu.grid_dim" } else { "gpu.block_dim" }, self.dimension)
    }

    /// The axis that an entry of `op`'s mapping names, or `None` for one that asks for a sequential loop. The C API
    /// has no accessors for these attributes, so their text is read.
    fn decode(op: Op<'_>, entry: Attribute<'_>) -> Result<Option<Self>> {
        let text = entry.to_text();
        let processor = text.strip_prefix("#gpu.loop_dim_map<processor = ").and_then(|rest| rest.split(',').next());
        for (level, name) in [(Level::Block, "block"), (Level::Thread, "thread")] {
            for (dimension, letter) in ["x", "y", "z"].into_iter().enumerate() {
                if text == format!("#gpu.{name}<{letter}>") || processor == Some(&format!("{name}_{letter}")) {
                    return Ok(Some(Self { level, dimension }));
                }
            }
        }
        if processor == Some("sequential") {
            return Ok(None);
        }
        let error = op.error(Kind::Unsupported, format!("`{}` cannot be mapped to {text}", op.name()));
        bail!(error.help("map it to blocks or threads, in x, y or z"))
    }
}

/// A loop's start, end or step.
#[derive(Clone, Copy)]
pub(super) enum Bound<'a> {
    Static(i64),
    Dynamic(Value<'a>),
}

impl<'a> Bound<'a> {
    pub fn constant(self) -> Option<i64> {
        match self {
            Self::Static(number) => Some(number),
            // Tiling leaves a tile's size as a product of constants.
            Self::Dynamic(value) if let Some(product) = value.definition().filter(|op| op.name() == "arith.muli") => {
                product.operands()[0].constant()?.checked_mul(product.operands()[1].constant()?)
            }
            Self::Dynamic(value) => value.constant(),
        }
    }

    pub fn value(self, build: Builder<'a>) -> Value<'a> {
        match self {
            Self::Static(number) => build.index(number),
            Self::Dynamic(value) => value,
        }
    }
}

pub(super) struct Loop<'a> {
    pub op: Op<'a>,
    /// For each induction variable, the axis that it is spread over, if any.
    pub mapping: Vec<Option<Axis>>,
}

impl<'a> Loop<'a> {
    /// `None` unless `op` is a loop with a mapping.
    pub fn of(op: Op<'a>) -> Result<Option<Self>> {
        let entries = super::MAPPABLE.contains(&op.name()).then(|| op.attribute("mapping")?.as_array()).flatten();
        let Some(entries) = entries.filter(|entries| !entries.is_empty()) else { return Ok(None) };
        let mapping = entries.into_iter().map(|entry| Axis::decode(op, entry)).collect::<Result<Vec<_>>>()?;
        if op.results().iter().any(|result| result.ty().is_tensor()) {
            let error = op.error(Kind::Unsupported, format!("a mapped `{}` must work on memrefs", op.name()));
            bail!(error.help("bufferize the program first"));
        }
        if mapping.len() != op.arguments().len() {
            let message = format!("this loop has {} dimensions, but maps {}", op.arguments().len(), mapping.len());
            bail!(op.error(Kind::Input, message));
        }
        Ok(Some(Self { op, mapping }))
    }

    pub fn axes(&self) -> impl Iterator<Item = Axis> {
        self.mapping.iter().flatten().copied()
    }

    pub fn uses(&self, level: Level) -> bool {
        self.axes().any(|axis| axis.level == level)
    }

    /// The start, end and step of each induction variable.
    pub fn ranges(&self) -> Vec<[Bound<'a>; 3]> {
        let mut columns = Vec::new();
        for (name, values) in STATIC_BOUNDS.into_iter().zip(self.op.operand_groups()) {
            let numbers = self.op.attribute(name).and_then(AttributeExt::as_integers);
            let mut values = values.into_iter().map(Bound::Dynamic);
            let bound = |number| if number == DYNAMIC { values.next() } else { Some(Bound::Static(number)) };
            columns.push(Vec::from_iter(
                numbers.unwrap_or(vec![DYNAMIC; self.mapping.len()]).into_iter().filter_map(bound),
            ));
        }
        (0..self.mapping.len()).map(|row| [0, 1, 2].map(|column| columns[column][row])).collect()
    }

    pub fn set_ranges(&self, build: Builder<'a>, ranges: &[[Value<'a>; 3]]) {
        let starting_values = self.op.operand_groups().pop().unwrap_or_default();
        let bounds = (0..3).flat_map(|column| ranges.iter().map(move |range| range[column]));
        self.op.set_operands(&bounds.chain(starting_values.iter().copied()).collect::<Vec<_>>());
        let (name, groups) = build.groups(&[ranges.len(), ranges.len(), ranges.len(), starting_values.len()]);
        self.op.set(name, groups);
        for name in STATIC_BOUNDS.into_iter().filter(|name| self.op.has(name)) {
            self.op.set(name, build.attributes().i64s(&vec![DYNAMIC; ranges.len()]));
        }
    }
}
