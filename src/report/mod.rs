//! Kernel tables for people, and for programs as JSON.

use std::fmt;

use gpu_opt_objects::{CodeObject, Kernel};
use serde::{Deserialize, Serialize};

use crate::render::printable;
use crate::target::Object;

/// The kernel tables of some objects. It prints as a table, and serializes as the JSON of `--report=FILE`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format: 1.
    pub version: u32,
    /// The objects, in order.
    pub objects: Vec<ReportEntry>,
}

/// One object in a [`Report`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReportEntry {
    /// The `gpu.module` that it was compiled from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// Its target, format and kernels.
    #[serde(flatten)]
    pub contents: CodeObject,
}

impl Report {
    /// The report on `objects`.
    pub fn of(objects: &[Object]) -> Self {
        let entry =
            |object: &Object| ReportEntry { module: Some(object.module.clone()), contents: object.contents.clone() };
        Self { version: 1, objects: objects.iter().map(entry).collect() }
    }
}

type Column = (&'static str, fn(&Kernel) -> Option<String>);

fn number(value: Option<u64>) -> Option<String> {
    value.map(|value| value.to_string())
}

fn stack(kernel: &Kernel, size: Option<u64>) -> Option<String> {
    Some(format!("{}{}", size?, if kernel.uses_dynamic_stack == Some(true) { "+" } else { "" }))
}

/// A column is shown if some kernel of the object has a value for it.
const COLUMNS: &[Column] = &[
    ("VGPRs", |kernel| number(kernel.vgpr_count)),
    ("AGPRs", |kernel| number(kernel.agpr_count.filter(|&count| count > 0))),
    ("SGPRs", |kernel| number(kernel.sgpr_count)),
    ("registers", |kernel| number(kernel.register_count)),
    ("shared B", |kernel| number(kernel.group_segment_fixed_size.or(kernel.shared_memory_size))),
    ("scratch B", |kernel| stack(kernel, kernel.private_segment_fixed_size)),
    ("stack B", |kernel| stack(kernel, kernel.register_count.map(|_| kernel.stack_size.unwrap_or(0)))),
    ("spills", |kernel| {
        number(kernel.vgpr_spill_count.map(|count| count.saturating_add(kernel.sgpr_spill_count.unwrap_or(0))))
    }),
    ("spills B", |kernel| number(kernel.spill_store_size)),
    ("args B", |kernel| number(kernel.kernarg_segment_size)),
    ("max block", |kernel| number(kernel.max_flat_workgroup_size)),
    ("wave", |kernel| number(kernel.wavefront_size)),
];

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, ReportEntry { module, contents }) in self.objects.iter().enumerate() {
            let module = module.as_ref().map_or(String::new(), |name| format!("@{} for ", printable(name)));
            let version = contents.code_object_version.map_or(String::new(), |version| format!(" v{version}"));
            writeln!(
                f,
                "{}{module}{} ({}{version})",
                if position == 0 { "" } else { "\n" },
                contents.target,
                contents.format.extension()
            )?;
            let kernels = &contents.kernels;
            let mut columns = vec![
                ["kernel".to_owned()]
                    .into_iter()
                    .chain(kernels.iter().map(|it| printable(&it.name)))
                    .collect::<Vec<_>>(),
            ];
            for (title, cell) in COLUMNS.iter().filter(|(_, cell)| kernels.iter().any(|kernel| cell(kernel).is_some()))
            {
                columns.push(
                    [(*title).to_owned()]
                        .into_iter()
                        .chain(kernels.iter().map(|it| cell(it).unwrap_or_else(|| "-".into())))
                        .collect(),
                );
            }
            let widths: Vec<_> =
                columns.iter().map(|cells| cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0)).collect();
            for row in 0..=kernels.len() {
                let cell = |(n, (cells, &width)): (usize, (&Vec<String>, _))| {
                    if n == 0 { format!("  {:width$}", cells[row]) } else { format!("  {:>width$}", cells[row]) }
                };
                writeln!(f, "{}", columns.iter().zip(&widths).enumerate().map(cell).collect::<String>().trim_end())?;
            }
        }
        Ok(())
    }
}
