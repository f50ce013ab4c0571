//! The kit's verdict: a row for each family of programs and each example, and a line for each fault.

use std::fmt;

use anyhow::Result;
use indexmap::IndexMap;

use crate::batch::Outcome;
use crate::contents::Program;

#[derive(Default)]
pub struct Table {
    rows: IndexMap<String, Row>,
    faults: Vec<String>,
}

#[derive(Default)]
struct Row {
    programs: usize,
    right: usize,
    right_when_simulated: usize,
    alike: usize,
    microseconds: Option<f64>,
}

impl Table {
    pub fn add_program(&mut self, program: &Program, real: &Outcome, simulated: &Outcome) {
        let row = self.rows.entry(program.group.clone()).or_default();
        row.programs += 1;
        let runs = [("device", real, &mut row.right), ("simulator", simulated, &mut row.right_when_simulated)];
        for (place, outcome, right) in runs {
            match outcome.as_ref().map_or_else(|why| Some(why.clone()), |output| program.complaint(output)) {
                Some(fault) => self.faults.push(format!("{} on the {place}: {fault}", program.name)),
                None => *right += 1,
            }
        }
        if let (Ok(real), Ok(simulated)) = (real, simulated) {
            row.alike += usize::from(program.are_alike(real, simulated));
        }
    }

    pub fn add_time(&mut self, group: &str, microseconds: Result<f64>) {
        match microseconds {
            Ok(time) => self.rows.entry(group.to_owned()).or_default().microseconds = Some(time),
            Err(error) => self.faults.push(format!("{group} cannot be timed: {error:#}")),
        }
    }

    pub fn faults(&self) -> usize {
        self.faults.len()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.rows.keys().map(String::len).max().unwrap_or_default();
        writeln!(f, "{:width$}  programs  right on device  right on simulator  same bits  µs a launch", "")?;
        for (name, row) in &self.rows {
            let Row { programs, right, right_when_simulated, alike, microseconds } = row;
            let time = microseconds.map(|time| format!("  {time:11.1}")).unwrap_or_default();
            writeln!(f, "{name:width$}  {programs:8}  {right:15}  {right_when_simulated:18}  {alike:9}{time}")?;
        }
        self.faults.iter().try_for_each(|fault| writeln!(f, "{fault}"))
    }
}
