//! Holds each launch against the kernel table of the binary that it launches.

use std::collections::{BTreeSet, HashMap};

use melior::ir::TypeLike;
use melior::ir::attribute::AttributeLike;

use super::launch::Launch;
use crate::device::kernels::thread_count;
use crate::mlir::{Attribute, AttributeExt, Ir, NewOp, Op, Type, TypeExt, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

/// How a launch passes a memref.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// As two pointers, an offset, the sizes and the strides.
    Descriptor,
    /// As one pointer.
    BarePointer,
}

/// A `#gpu.kernel_metadata`.
struct Entry<'a> {
    parameters: Vec<Type<'a>>,
    parameter_attributes: Vec<Attribute<'a>>,
    metadata: Vec<(String, Attribute<'a>)>,
}

/// The kernel tables of binaries: for each object that has one, its entries by name.
#[derive(Default)]
struct Tables<'a>(HashMap<Op<'a>, Vec<HashMap<String, Entry<'a>>>>);

impl<'a> Tables<'a> {
    fn of(&mut self, binary: Op<'a>) -> &[HashMap<String, Entry<'a>>] {
        let entry = |kernel: Attribute<'a>| {
            let parts = kernel.parts();
            let entry = Entry {
                parameters: parts.iter().find_map(|part| part.as_type()?.parameters())?,
                parameter_attributes: parts.iter().find_map(|part| part.as_array()).unwrap_or_default(),
                metadata: parts.iter().find_map(|part| part.as_dictionary()).unwrap_or_default(),
            };
            Some((parts.iter().find(|part| part.is_string())?.as_string()?, entry))
        };
        self.0.entry(binary).or_insert_with(|| {
            let objects = binary.attribute("objects").and_then(AttributeExt::as_array).unwrap_or_default();
            let tables = objects.into_iter().filter_map(AttributeExt::as_object_kernels);
            tables.map(|table| table.parts().into_iter().filter_map(entry).collect()).collect()
        })
    }
}

/// One value that a launch will pass once it is lowered.
#[derive(Clone, Copy)]
enum Slot<'a> {
    Pointer,
    Index,
    Value(Type<'a>),
}

impl Slot<'_> {
    fn suits(self, parameter: Type<'_>) -> bool {
        match self {
            Self::Pointer => parameter.is_llvm_pointer_type(),
            Self::Index => parameter.is_integer() && matches!(parameter.bit_width(), Some(32 | 64)),
            // Floats narrower than 16 bits are lowered to integers.
            Self::Value(ty) if let Some(width) = ty.bit_width() => {
                parameter.bit_width() == Some(width) && (width < 16 || parameter.is_float() == ty.is_float())
            }
            Self::Value(ty) => parameter.bit_width().is_none() || ty.is_vector(),
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Pointer => "a pointer".into(),
            Self::Index => "an index".into(),
            Self::Value(ty) => ty.to_text(),
        }
    }
}

fn slots<'a>(launch: &Launch<'a>, convention: Convention) -> Vec<Slot<'a>> {
    let expand = |ty: Type<'a>| match ty.shape().filter(|_| ty.is_mem_ref()) {
        Some(_) if convention == Convention::BarePointer => vec![Slot::Pointer],
        Some(shape) => [vec![Slot::Pointer; 2], vec![Slot::Index; 1 + 2 * shape.len()]].concat(),
        None if ty.is_unranked_mem_ref() => vec![Slot::Index, Slot::Pointer],
        None if ty.is_index() => vec![Slot::Index],
        None if ty.is_llvm_pointer_type() => vec![Slot::Pointer],
        None => vec![Slot::Value(ty)],
    };
    launch.arguments().iter().flat_map(|argument| expand(argument.ty())).collect()
}

/// Checks the arguments and the block size of every launch in `root`. A launch may use any of `conventions`.
pub fn check_launches(root: Op<'_>, conventions: &[Convention]) -> Result<()> {
    let mut tables = Tables::default();
    for launch in Launch::all(root) {
        for table in tables.of(launch.container) {
            let Some(entry) = table.get(&launch.kernel) else {
                let error = launch.op.error(Kind::Link, format!("the binary has no kernel `{}`", launch.kernel));
                bail!(error.suggest(&launch.kernel, table.keys().collect::<BTreeSet<_>>()));
            };
            check_block(&launch, entry)?;
            let mut outcomes: Vec<_> =
                conventions.iter().map(|convention| check_arguments(&launch, entry, *convention)).collect();
            if outcomes.iter().all(Result::is_err) && !outcomes.is_empty() {
                return outcomes.swap_remove(0);
            }
        }
    }
    Ok(())
}

fn check_block(launch: &Launch<'_>, entry: &Entry<'_>) -> Result<()> {
    let Some(block) = launch.block() else { return Ok(()) };
    let field = |key: &str| entry.metadata.iter().find(|(name, _)| name == key).map(|(_, value)| *value);
    let required = field("reqd_workgroup_size")
        .and_then(AttributeExt::as_integers)
        .filter(|sizes| sizes.iter().all(|&size| size > 0));
    let limit = match (required, field("max_flat_workgroup_size").and_then(AttributeExt::as_integer)) {
        (Some(required), _) if required != block => format!("exactly {required:?}"),
        (_, Some(maximum)) if maximum < thread_count(&block) => format!("at most {maximum} threads"),
        _ => return Ok(()),
    };
    let error = launch
        .op
        .error(Kind::Resources, format!("this launch has blocks of {block:?}, but `{}` takes {limit}", launch.kernel));
    bail!(error.help("change the launch, or the bound among the kernel's attributes"))
}

fn check_arguments(launch: &Launch<'_>, entry: &Entry<'_>, convention: Convention) -> Result<()> {
    let slots = slots(launch, convention);
    let kernel = &launch.kernel;
    if slots.len() != entry.parameters.len() {
        let message = format!(
            "this launch passes {} arguments once lowered, but `{kernel}` takes {}",
            slots.len(),
            entry.parameters.len()
        );
        let help =
            "a memref is one argument as a bare pointer and five or more otherwise; `--bare-pointers` sets both sides";
        bail!(launch.op.error(Kind::Link, message).help(help));
    }
    let is_copied = |n: usize| entry.parameter_attributes.get(n).is_some_and(|it| it.to_text().contains("llvm.by"));
    for (n, (slot, parameter)) in slots.into_iter().zip(&entry.parameters).enumerate() {
        if !slot.suits(*parameter) && !is_copied(n) {
            let message = format!(
                "lowered argument {n} of this launch is {}, but `{kernel}` takes {}",
                slot.describe(),
                parameter.to_text()
            );
            bail!(launch.op.error(Kind::Link, message));
        }
        if matches!(slot, Slot::Index) && parameter.bit_width() == Some(32) {
            check_no_packed_indices(launch)?;
        }
    }
    Ok(())
}

/// Checks the launches of kernels that are yet to be lowered, with `index_bitwidth` unless their module sets its own.
pub fn check_index_widths(root: Op<'_>, index_bitwidth: Option<u32>) -> Result<()> {
    let own_width = |module: Op<'_>| {
        let entries = module.attribute("dlti.dl_spec")?.parts().into_iter().map(AttributeExt::parts);
        let mut widths = entries.filter(|entry| entry.iter().any(|key| key.as_type().is_some_and(|ty| ty.is_index())));
        widths.next()?.into_iter().find_map(AttributeExt::as_integer)
    };
    let is_narrow = |module| index_bitwidth.map(i64::from).or_else(|| own_width(module)) == Some(32);
    let launches = Launch::all(root).into_iter().filter(|launch| launch.container.name() == "gpu.module");
    launches.filter(|launch| is_narrow(launch.container)).try_for_each(|launch| check_no_packed_indices(&launch))
}

/// A scalar index is truncated for a kernel whose indices have 32 bits, but those in a memref or a vector cannot be.
fn check_no_packed_indices(launch: &Launch<'_>) -> Result<()> {
    let holds_indices = |ty: &Type<'_>| {
        let element = ty.element();
        *ty != element && (element.element().is_index() || element.is_mem_ref())
    };
    if let Some(ty) = launch.arguments().iter().map(|argument| argument.ty()).find(holds_indices) {
        let message = format!("each index in {} is 64 bits on the host and 32 bits in the kernel", ty.to_text());
        bail!(launch.op.error(Kind::Unsupported, message).help("use i32 or i64 elements"));
    }
    Ok(())
}

/// The host's indices stay 64 bits wide, as its runtime libraries need, so a kernel with narrower ones gets them
/// truncated. [`check_launches`] has ruled out any other mismatch.
pub(crate) fn fit_launch_arguments(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    let mut tables = Tables::default();
    for launch in Launch::all(ir.root()) {
        let entry = tables.of(launch.container).iter().find_map(|table| table.get(&launch.kernel));
        let Some(entry) = entry.filter(|entry| entry.parameters.len() == launch.arguments().len()) else { continue };
        let fitted = launch.arguments().iter().zip(&entry.parameters).map(|(&argument, &parameter)| {
            let both_integers = argument.ty().is_integer() && parameter.is_integer();
            if !both_integers || argument.ty().bit_width() <= parameter.bit_width() {
                return argument;
            }
            let truncate = NewOp { name: "llvm.trunc", operands: &[argument], results: &[parameter], attributes: &[] };
            ir.insert_before(launch.op, truncate).results()[0]
        });
        let fitted = fitted.collect();
        launch.set_arguments(fitted);
    }
    Ok(())
}
