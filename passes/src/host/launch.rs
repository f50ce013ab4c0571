//! A `gpu.launch_func`, decoded.

use std::collections::HashMap;

use crate::analysis::symbols::Symbols;
use crate::analysis::uses::LAUNCH_ARGUMENTS;
use crate::mlir::{AttributeExt, Op, Value, ValueExt, fold_to_integer};

pub(super) struct Launch<'a> {
    pub op: Op<'a>,
    /// The `gpu.module` or `gpu.binary` that holds the kernel.
    pub container: Op<'a>,
    pub kernel: String,
    groups: Vec<Vec<Value<'a>>>,
}

// Positions among the operation's operand groups.
const GRID_SIZES: std::ops::Range<usize> = 1..4;
const BLOCK_SIZES: std::ops::Range<usize> = 4..7;

impl<'a> Launch<'a> {
    /// The launches inside `root`.
    pub fn all(root: Op<'a>) -> Vec<Self> {
        let mut tables = HashMap::new();
        let decode = |op: Op<'a>| {
            let [container, kernel] = <[String; 2]>::try_from(op.attribute("kernel")?.as_symbol_path()?).ok()?;
            let module = op.ancestors().find(|ancestor| ancestor.name() == "builtin.module")?;
            let container = tables.entry(module).or_insert_with(|| Symbols::of(module)).get(&container)?;
            Some(Self { op, container, kernel, groups: op.operand_groups() })
                .filter(|launch| launch.groups.len() > LAUNCH_ARGUMENTS)
        };
        root.find("gpu.launch_func").into_iter().filter_map(decode).collect()
    }

    /// The block's sizes, if all are constant.
    pub fn block(&self) -> Option<Vec<i64>> {
        self.constants(BLOCK_SIZES)
    }

    /// The grid's sizes, if all are constant.
    pub fn grid(&self) -> Option<[u32; 3]> {
        let sizes = self.constants(GRID_SIZES)?.into_iter().map(|size| u32::try_from(size).ok());
        sizes.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    fn constants(&self, groups: std::ops::Range<usize>) -> Option<Vec<i64>> {
        self.groups[groups].iter().flatten().map(|&size| size.constant().or_else(|| fold_to_integer(size))).collect()
    }

    pub fn arguments(&self) -> &[Value<'a>] {
        &self.groups[LAUNCH_ARGUMENTS]
    }

    /// Replaces the arguments with as many others.
    pub fn set_arguments(mut self, arguments: Vec<Value<'a>>) {
        self.groups[LAUNCH_ARGUMENTS] = arguments;
        self.op.set_operands(&self.groups.concat());
    }
}
