//! The simulator's counts, as text and as JSON.

use std::fmt::Write;

use gpu_opt_runtime::Device;
use gpu_opt_runtime::sim::{Counts, KernelStats};

/// How many lines are named for each measure.
const WORST: usize = 3;

pub fn json(device: &Device) -> String {
    format!("{:#}\n", serde_json::json!({ "version": 1, "target": device.target(), "kernels": device.stats() }))
}

pub fn text(kernels: &[KernelStats]) -> String {
    kernels.iter().map(describe).collect()
}

fn describe(kernel: &KernelStats) -> String {
    let counts = &kernel.counts;
    let launches = kernel.launches;
    let mut text = format!(
        "kernel `{}`, {launches} launch{}\n",
        kernel.name.escape_debug(),
        if launches == 1 { "" } else { "es" }
    );
    let mut row = |label: &str, value: String, measure: fn(&Counts) -> u64| {
        let _ = writeln!(text, "  {label:<18}{value}");
        let mut lines = Vec::from_iter(kernel.lines.iter().filter(|line| measure(&line.counts) > 0));
        lines.sort_by_key(|line| std::cmp::Reverse(measure(&line.counts)));
        for line in lines.iter().take(WORST) {
            let place = match &line.position.file {
                Some(file) => format!("{}:{}", file.replace(char::is_control, "?"), line.position.line),
                None => line.position.to_string(),
            };
            let _ = writeln!(text, "  {:<18}  {} at {place}", "", measure(&line.counts));
        }
    };
    let classes = Vec::from_iter(kernel.classes.iter().map(|(class, count)| format!("{class} {count}")));
    let lanes = counts.thread_instructions as f64 / counts.instructions.max(1) as f64;
    let moved = |read: u64, written: u64| format!("{read} bytes read, {written} written");
    row("instructions", format!("{}, or {} over all threads", counts.instructions, counts.thread_instructions), |it| {
        it.instructions
    });
    row("blocks", kernel.blocks.to_string(), |_| 0);
    row("by class", classes.join(", "), |_| 0);
    row("global memory", moved(counts.global_bytes_read, counts.global_bytes_written), |_| 0);
    row("workgroup memory", moved(counts.workgroup_bytes_read, counts.workgroup_bytes_written), |_| 0);
    row("private memory", moved(counts.private_bytes_read, counts.private_bytes_written), |_| 0);
    let transactions = format!("{}, where {} is the least possible", counts.transactions, counts.least_transactions);
    row("transactions", transactions, |it| it.transactions.saturating_sub(it.least_transactions));
    row("bank conflicts", counts.bank_conflicts.to_string(), |it| it.bank_conflicts);
    let divergent = counts.divergent_branches;
    let branches = counts.branches;
    let size = kernel.subgroup_size;
    row("divergence", format!("{divergent} of {branches} branches; {lanes:.1} of {size} lanes active"), |it| {
        it.divergent_branches
    });
    text
}
