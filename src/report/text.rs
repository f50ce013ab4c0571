//! A report as people read it.

use std::fmt;

use gpu_opt_objects::kernarg::Layout;
use gpu_opt_objects::{Argument, CodeObject, Kernel, Promise};

use super::{Report, ReportEntry, table};
use crate::report::render::printable;

type Column = (&'static str, fn(&Kernel) -> Option<String>);

fn number(value: Option<u64>) -> Option<String> {
    value.map(|value| value.to_string())
}

fn stack(kernel: &Kernel, size: Option<u64>) -> Option<String> {
    Some(format!("{}{}", size?, if kernel.uses_dynamic_stack == Some(true) { "+" } else { "" }))
}

/// A column is shown if some kernel of the object has a value for it.
pub(super) const COLUMNS: &[Column] = &[
    ("VGPRs", |kernel| number(kernel.vgpr_count)),
    ("AGPRs", |kernel| number(kernel.agpr_count.filter(|&count| count > 0))),
    ("SGPRs", |kernel| number(kernel.sgpr_count)),
    ("registers", |kernel| number(kernel.register_count)),
    ("shared B", |kernel| number(kernel.shared_memory())),
    ("scratch B", |kernel| stack(kernel, kernel.private_segment_fixed_size)),
    ("stack B", |kernel| stack(kernel, kernel.register_count.map(|_| kernel.stack_size.unwrap_or(0)))),
    ("spills", |kernel| number(kernel.vgpr_spill_count.and(kernel.spills()))),
    ("spills B", |kernel| number(kernel.spill_store_size.or(kernel.register_count.and(kernel.spills())))),
    ("args B", |kernel| number(kernel.kernarg_segment_size)),
    ("max block", |kernel| number(kernel.max_flat_workgroup_size)),
    ("wave", |kernel| number(kernel.wavefront_size)),
    ("occupancy", |kernel| kernel.occupancy.map(|it| format!("{}/{} ({:.0}%)", it.waves, it.max_waves, it.percent()))),
    ("at block", |kernel| number(kernel.occupancy.map(|it| it.block_size))),
    ("limited by", |kernel| Some(kernel.occupancy?.limiter?.to_string())),
    ("promises", |kernel| Some(Promise::list(kernel.promises.iter().copied())).filter(|list| !list.is_empty())),
];

impl Report {
    /// Each column's title and what it shows for `kernel`, for the Python package's tables.
    #[doc(hidden)]
    pub fn cells(kernel: &Kernel) -> Vec<(&'static str, Option<String>)> {
        COLUMNS.iter().map(|(title, cell)| (*title, cell(kernel))).collect()
    }
}

impl ReportEntry {
    /// Such as `@kernels for gfx942`.
    pub(super) fn title(&self) -> String {
        let module = self.module.as_ref().map_or(String::new(), |name| format!("@{name} for "));
        printable(&format!("{module}{}", self.contents.target))
    }
}

/// The alternate form, `{:#}`, adds each kernel's arguments and descriptor.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, entry @ ReportEntry { contents, .. }) in self.objects.iter().enumerate() {
            let version = contents.code_object_version.map_or(String::new(), |version| format!(" v{version}"));
            let gap = if position == 0 { "" } else { "\n" };
            writeln!(f, "{gap}{} ({}{version})", entry.title(), contents.format.extension())?;
            write_kernels(f, &contents.kernels)?;
            let raw = contents.kernels.iter().filter(|kernel| kernel.descriptor.is_some() && kernel.args.is_none());
            for kernel in raw {
                writeln!(
                    f,
                    "  note: the metadata has no arguments for `{}`, so they are unknown",
                    printable(&kernel.name)
                )?;
            }
            if !contents.undefined_symbols.is_empty() {
                writeln!(
                    f,
                    "  note: it uses and does not define {}",
                    printable(&contents.undefined_symbols.join(", "))
                )?;
            }
            contents.problems.iter().try_for_each(|problem| writeln!(f, "  problem: {}", printable(problem)))?;
            if f.alternate() {
                contents.kernels.iter().try_for_each(|kernel| write_details(f, contents, kernel))?;
            }
        }
        self.plans.iter().try_for_each(|plan| write!(f, "\n{plan}"))
    }
}

fn write_kernels(f: &mut fmt::Formatter<'_>, kernels: &[Kernel]) -> fmt::Result {
    if kernels.is_empty() {
        return writeln!(f, "  no kernels are listed");
    }
    let shown: Vec<_> = COLUMNS.iter().filter(|(_, cell)| kernels.iter().any(|it| cell(it).is_some())).collect();
    let titles = ["kernel"].into_iter().chain(shown.iter().map(|(title, _)| *title)).map(str::to_owned).collect();
    let row = |kernel: &Kernel| {
        let cells = shown.iter().map(|(_, cell)| cell(kernel).unwrap_or_else(|| "-".into()));
        [printable(&kernel.name)].into_iter().chain(cells).collect()
    };
    table::write(f, &[titles].into_iter().chain(kernels.iter().map(row)).collect::<Vec<_>>())
}

fn write_details(f: &mut fmt::Formatter<'_>, object: &CodeObject, kernel: &Kernel) -> fmt::Result {
    let name = printable(&kernel.name);
    match (kernel.args.as_deref(), Layout::of(object, &kernel.name)) {
        (None, _) => writeln!(f, "\n  the arguments of {name} are unknown")?,
        (Some([]), _) => writeln!(f, "\n  {name} has no arguments")?,
        (Some(arguments), layout) => {
            writeln!(f, "\n  arguments of {name}")?;
            let mut parameters = layout.iter().flat_map(|layout| layout.parameters().unwrap_or_default());
            let mut rows = vec![["offset", "size", "align", "kind", "declared as"].map(str::to_owned).to_vec()];
            for it in arguments {
                let align = (!it.is_hidden()).then(|| parameters.next()).flatten();
                let align = number(align.map(|parameter| parameter.align)).unwrap_or_else(|| "-".into());
                let declared = printable(&declaration(it));
                rows.push(vec![it.offset.to_string(), it.size.to_string(), align, printable(&it.kind), declared]);
            }
            table::write(f, &rows)?;
            layout.err().iter().try_for_each(|error| writeln!(f, "  problem: {}", printable(&error.to_string())))?;
        }
    }
    let Some(descriptor) = &kernel.descriptor else { return Ok(()) };
    writeln!(f, "\n  descriptor of {name}")?;
    let row = |(field, value): (&str, i64)| {
        let is_word = field.starts_with("compute_pgm") || field == "kernel_code_properties";
        vec![printable(field), if is_word { format!("{value:#010x}") } else { value.to_string() }]
    };
    table::write(f, &descriptor.fields().map(row).collect::<Vec<_>>())
}

fn declaration(argument: &Argument) -> String {
    if let Some(source) = &argument.source {
        let dimension = source.dimension.map_or(String::new(), |dimension| format!(" {dimension}"));
        let field = source.field.map_or(String::new(), |field| format!(", {field}{dimension}"));
        return format!("argument {}: {}{field}", source.argument, source.ty);
    }
    let ty = argument.other.get("type_name").and_then(|name| name.as_str()).or(argument.ty.as_deref());
    let words = [argument.address_space.as_deref(), ty, argument.name.as_deref()];
    Vec::from_iter(words.into_iter().flatten()).join(" ")
}
