//! What a function on tensors has become, for people to read.

use std::collections::BTreeSet;
use std::fmt;

use gpu_opt_passes::mlir::quote;
use serde::{Deserialize, Serialize};

use crate::emit::Launch;
use crate::expr::Expr;
use crate::graph::Graph;
use crate::kernel::{Kernel, Obstacle, Schedule};

/// The launches and the memory of one function on tensors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// The function's name.
    pub function: String,
    /// In order. One in a loop is listed once.
    pub launches: Vec<PlannedLaunch>,
    /// The size of the allocation that holds its temporaries, without those of dynamic size and loop-carried ones.
    pub temporary_bytes: u64,
}

/// One launch in a [`Plan`]. A figure that depends on a dynamic size is absent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlannedLaunch {
    /// The kernel's name. Launches with the same code share one.
    pub kernel: String,
    /// Its schedule, such as `elementwise` or `row reduction`.
    pub kind: String,
    /// For a product or attention: its tiles and its instructions, with the targets that have each choice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    /// The lines of the source whose work it does.
    pub lines: Vec<u32>,
    /// The blocks in its grid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocks: Option<u64>,
    /// The threads in each.
    pub threads: u32,
    /// The size of the tensors that it reads from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes_read: Option<u64>,
    /// The size of what it writes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes_written: Option<u64>,
    /// Why it takes in no more of the work that follows.
    pub ends_because: String,
}

fn figure(amount: Expr) -> Option<u64> {
    amount.as_index()?.try_into().ok()
}

fn reason(graph: &Graph, kernel: &Kernel) -> String {
    let Some((reader, obstacle)) = kernel.left_out else {
        return "its results are returned, or wait for the host".into();
    };
    let reader = graph[reader].place.as_ref().map_or("the next step".into(), |place| format!("line {}", place.line));
    match obstacle {
        Obstacle::OtherThreads => format!("{reader} needs elements that other threads compute"),
        Obstacle::OtherShape => format!("{reader} shares its work out in another way"),
        Obstacle::LaterKernel => format!("{reader} also needs a later kernel"),
        Obstacle::Loops => format!("{reader} would add a loop for each of its elements"),
        Obstacle::Size => format!("{reader} would make it too large"),
    }
}

impl PlannedLaunch {
    pub(crate) fn new(graph: &Graph, kernel: &Kernel, launch: &Launch) -> Self {
        let mut read = Expr::from(0);
        let mut written = Expr::from(0);
        for &(tensor, is_written) in &launch.tensors {
            match (is_written, kernel.schedule) {
                (false, _) => read = read + graph[tensor].bytes(),
                (true, Schedule::Update { .. }) => written = written + kernel.space.rows * graph[tensor].ty.size(),
                (true, _) => written = written + graph[tensor].bytes(),
            }
        }
        Self {
            kernel: launch.name.clone(),
            kind: launch.kind.clone(),
            choices: launch.choices.clone(),
            lines: launch.lines.iter().copied().collect(),
            blocks: figure(launch.grid.blocks),
            threads: launch.grid.threads as u32,
            bytes_read: figure(read),
            bytes_written: figure(written),
            ends_because: reason(graph, kernel),
        }
    }

    /// What its `gpu.launch_func` says of it.
    pub(crate) fn as_attribute(&self) -> String {
        format!(
            "{{gpu_opt.plan = {}}}",
            quote(format!("{} of {}; it ends because {}", self.kind, self.span(), self.ends_because))
        )
    }

    /// Its first and last lines.
    fn span(&self) -> String {
        let lines = BTreeSet::from_iter(&self.lines);
        match (lines.first(), lines.last()) {
            (Some(first), Some(last)) if first != last => format!("lines {first} to {last}"),
            (Some(only), _) => format!("line {only}"),
            _ => "no known line".into(),
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.launches.len();
        let launches = if count == 1 { "launch" } else { "launches" };
        writeln!(
            f,
            "`{}`: {count} {launches}, {} bytes of temporaries",
            self.function.escape_debug(),
            self.temporary_bytes
        )?;
        let shown = |figure: Option<u64>| figure.map_or("?".into(), |figure| figure.to_string());
        for launch in &self.launches {
            writeln!(f, "  {}: {} of {}", launch.kernel, launch.kind, launch.span())?;
            let [blocks, read, written] = [launch.blocks, launch.bytes_read, launch.bytes_written].map(shown);
            writeln!(f, "    {blocks} blocks of {} threads, {read} bytes read, {written} written", launch.threads)?;
            for choice in &launch.choices {
                writeln!(f, "    {choice}")?;
            }
            writeln!(f, "    it ends because {}", launch.ends_because)?;
        }
        Ok(())
    }
}
