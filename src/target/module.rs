//! A lowered `gpu.module`, as a target sees it.

use gpu_opt_passes::Location;
use gpu_opt_passes::device::is_kernel;
use gpu_opt_passes::mlir::{AttributeExt, Context, Op};
use indexmap::IndexMap;

use super::Signature;

/// A `gpu.module` after [`TargetAttr::lowering`](super::TargetAttr::lowering). It is the target's own copy.
pub struct GpuModule<'a> {
    pub(crate) context: &'a Context,
    pub(crate) op: Op<'a>,
}

impl<'a> GpuModule<'a> {
    /// Its symbol's name.
    pub fn name(&self) -> String {
        self.op.symbol().unwrap_or_default()
    }

    /// Where it is in the input.
    pub fn location(&self) -> Option<Location> {
        self.op.location()
    }

    /// The operation, for melior's API.
    pub fn operation(&self) -> melior::ir::OperationRef<'a, 'a> {
        self.op.melior()
    }

    /// Its kernels in order, by name.
    pub fn kernels(&self) -> IndexMap<String, Signature> {
        let describe = |kernel: Op<'_>| {
            let signature = Signature {
                function_type: kernel.attribute("function_type")?.to_text(),
                argument_attributes: kernel.attribute("arg_attrs").map(AttributeExt::to_text),
            };
            Some((kernel.symbol()?, signature))
        };
        self.op.children().into_iter().filter(|op| op.has_body() && is_kernel(*op)).filter_map(describe).collect()
    }
}
