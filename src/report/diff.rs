//! What differs between two reports, kernel by kernel.

use std::fmt;

use gpu_opt_objects::{Format, Kernel};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Map, Value};

use super::text::COLUMNS;
use super::{Report, ReportEntry, table};
use crate::report::render::printable;

/// What a change did to each kernel. It prints as a table, and serializes as the JSON of `inspect --diff --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    version: u32,
    kernels: Vec<Change>,
}

#[derive(Clone, Debug, Serialize)]
struct Change {
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<String>,
    target: String,
    name: String,
    /// `added`, `removed`, `changed` or `unchanged`.
    status: &'static str,
    /// `{"old", "new"}` for each key of the kernel that differs.
    #[serde(skip_serializing_if = "Map::is_empty")]
    changes: Map<String, Value>,
    #[serde(skip)]
    title: String,
    #[serde(skip)]
    summary: String,
}

/// A kernel's module, target, whether it is PTX, name, and how many before it have all those too.
type Key<'a> = (Option<&'a str>, Option<&'a str>, bool, &'a str, usize);

fn by_key(report: &Report, by_module: bool, by_target: bool) -> IndexMap<Key<'_>, (&ReportEntry, &Kernel)> {
    let mut kernels = IndexMap::new();
    let mut repeats = IndexMap::<_, usize>::new();
    for entry @ ReportEntry { module, contents } in &report.objects {
        let module = module.as_deref().filter(|_| by_module);
        let target = by_target.then_some(&*contents.target);
        let is_ptx = contents.format == Format::Ptx;
        for kernel in &contents.kernels {
            let earlier = repeats.entry((module, target, is_ptx, &kernel.name)).or_default();
            kernels.insert((module, target, is_ptx, &*kernel.name, *earlier), (entry, kernel));
            *earlier += 1;
        }
    }
    kernels
}

impl Diff {
    /// Pairs kernels by module, target and name. Two reports with one target each are compared even if those differ.
    pub fn new(old: &Report, new: &Report) -> Self {
        let by_module = old.objects.iter().chain(&new.objects).all(|entry| entry.module.is_some());
        let is_mixed =
            |report: &Report| report.objects.windows(2).any(|it| it[0].contents.target != it[1].contents.target);
        let [before, after] = [old, new].map(|report| by_key(report, by_module, is_mixed(old) || is_mixed(new)));
        let kept = after.iter().map(|(key, &(entry, kernel))| match before.get(key) {
            Some((_, earlier)) => Change::between(entry, earlier, kernel),
            None => Change::new(entry, kernel, "added"),
        });
        let removed = before.iter().filter(|(key, _)| !after.contains_key(*key));
        let removed = removed.map(|(_, (entry, kernel))| Change::new(entry, kernel, "removed"));
        Self { version: 1, kernels: kept.chain(removed).collect() }
    }
}

impl Change {
    fn new(entry: &ReportEntry, kernel: &Kernel, status: &'static str) -> Self {
        Self {
            module: entry.module.clone(),
            target: entry.contents.target.clone(),
            name: kernel.name.clone(),
            status,
            changes: Map::new(),
            title: entry.title() + if entry.contents.format == Format::Ptx { " (ptx)" } else { "" },
            summary: status.into(),
        }
    }

    fn between(entry: &ReportEntry, old: &Kernel, new: &Kernel) -> Self {
        let [before, after] = [old, new].map(|kernel| {
            let Ok(Value::Object(mut fields)) = serde_json::to_value(kernel) else { return Map::new() };
            // This moves whenever another kernel changes in size.
            let descriptor = fields.get_mut("descriptor").and_then(Value::as_object_mut);
            descriptor.map(|it| it.shift_remove("kernel_code_entry_byte_offset"));
            fields
        });
        let differing = before.keys().chain(after.keys()).filter(|key| before.get(*key) != after.get(*key));
        let changes: Map<_, _> = differing
            .map(|key| (key.clone(), serde_json::json!({ "old": before.get(key), "new": after.get(key) })))
            .collect();
        if changes.is_empty() {
            return Self::new(entry, new, "unchanged");
        }
        let cells = COLUMNS.iter().filter(|(_, cell)| cell(old) != cell(new)).map(|(title, cell)| {
            let [old, new] = [old, new].map(|kernel| cell(kernel).unwrap_or_else(|| "-".into()));
            format!("{title} {old} -> {new}")
        });
        let mut parts: Vec<_> = cells.chain(changes.contains_key("args").then(|| "arguments differ".into())).collect();
        if parts.is_empty() {
            parts.extend(changes.keys().map(|key| format!("{} differs", printable(key))));
        }
        Self { changes, summary: parts.join(", "), ..Self::new(entry, new, "changed") }
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for it in self.kernels.iter().filter(|it| it.status != "unchanged") {
            groups.entry(&it.title).or_default().push(vec![printable(&it.name), it.summary.clone()]);
        }
        for (title, rows) in &groups {
            writeln!(f, "{title}")?;
            table::write(f, &[&[vec!["kernel".into(), "change".into()]], &rows[..]].concat())?;
        }
        let count = |status| format!("{} {status}", self.kernels.iter().filter(|it| it.status == status).count());
        writeln!(f, "kernels: {}", ["changed", "added", "removed", "unchanged"].map(count).join(", "))
    }
}
