//! One kernel of a module, with the functions and the workgroup memory that it uses.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Program;
use super::function::Function;
use super::registers::{LANES, Register};
use super::warp::Warp;
use crate::engine::{Code, Context, Geometry, Place, Site, Subgroup};
use crate::memory::{Extent, Origin};
use crate::{Fault, Report, Result};

/// The driver keeps the first kibibyte of workgroup memory for itself.
const SHARED_START: u64 = 1024;
/// The bytes that may go to gaps between variables. With the most workgroup memory, addresses then still fit in the 18
/// bits of a matrix descriptor.
const SHARED_GAPS: u64 = 16 << 10;
/// The most blocks in a cluster that every chip with clusters allows.
const MAX_CLUSTER_SIZE: u64 = 16;

pub(crate) struct Entry {
    pub(super) program: Arc<Program>,
    number: usize,
    /// Where the registers of each function that it may call start.
    pub(super) first_registers: BTreeMap<usize, usize>,
    pub(super) register_count: usize,
    /// By the variable's number.
    shared_addresses: BTreeMap<u32, u64>,
    pub(super) static_shared_size: u64,
}

impl Entry {
    pub fn link(program: Arc<Program>, name: &str) -> Result<Self> {
        let number = program.functions.iter().position(|function| function.is_kernel && function.name == name);
        let number = number.ok_or_else(|| Report::new(Fault::Refused, format!("the module has no kernel `{name}`")))?;
        let mut first_registers = BTreeMap::new();
        let mut register_count = 0;
        let mut shared = BTreeSet::new();
        let mut unvisited = vec![number];
        let mut escaping = Some(&program.escaping);
        while let Some(next) = unvisited.pop() {
            if first_registers.contains_key(&next) {
                continue;
            }
            let function = &program.functions[next];
            first_registers.insert(next, register_count);
            register_count += function.registers as usize;
            shared.extend(&function.shared_variables);
            unvisited.extend(&function.callees);
            unvisited.extend(escaping.take_if(|_| function.calls_through_pointers).into_iter().flatten());
        }
        let shared_addresses = BTreeMap::new();
        let mut entry =
            Self { program, number, first_registers, register_count, shared_addresses, static_shared_size: 0 };
        entry.lay_out_shared(&shared);
        Ok(entry)
    }

    /// Packs the variables as the assembler would, but with gaps that leave their alignments as they are.
    fn lay_out_shared(&mut self, used: &BTreeSet<u32>) {
        let variable = |number: &u32| &self.program.variables.shared[*number as usize];
        let (fixed, dynamic): (Vec<u32>, Vec<u32>) = used.iter().partition(|number| variable(number).size.is_some());
        let gap = [1024, 128].into_iter().find(|gap| gap * fixed.len() as u64 <= SHARED_GAPS).unwrap_or(0);
        let mut end = SHARED_START;
        for number in fixed {
            let start = end.next_multiple_of(variable(&number).alignment);
            let size = variable(&number).size.unwrap_or(0);
            self.shared_addresses.insert(number, start);
            self.static_shared_size += size;
            end = start + size + gap;
        }
        let start = end.next_multiple_of(dynamic.iter().map(|number| variable(number).alignment).fold(16, u64::max));
        self.shared_addresses.extend(dynamic.into_iter().map(|number| (number, start)));
    }

    pub(super) fn function(&self) -> &Function {
        &self.program.functions[self.number]
    }

    pub(super) fn shared_address(&self, variable: u32) -> u64 {
        self.shared_addresses.get(&variable).copied().unwrap_or(0)
    }
}

impl Code for Entry {
    fn name(&self) -> &str {
        &self.function().name
    }

    fn subgroup_size(&self) -> u32 {
        LANES as u32
    }

    fn lanes_are_in_step(&self) -> bool {
        false
    }

    fn prints(&self) -> bool {
        self.first_registers.keys().any(|&number| self.program.functions[number].prints)
    }

    fn subgroup_footprint(&self) -> u64 {
        let frames = LANES as u64 * 2 * self.function().locals_size.min(crate::limits::MAX_STACK_SIZE);
        (size_of::<Warp<'_>>() + self.register_count * size_of::<Register>()) as u64 + frames
    }

    fn site(&self, instruction: u32) -> Site {
        self.program.site(instruction)
    }

    fn complete(&self, geometry: &mut Geometry) -> Result<()> {
        let refuse = |why: String| Err(Report::new(Fault::Misuse, format!("cannot launch `{}`: {why}", self.name())));
        let fixed = self.static_shared_size;
        let dynamic = geometry.dynamic_shared_memory;
        let limit = self.program.max_shared_memory;
        if fixed + u64::from(dynamic) > limit {
            return refuse(format!(
                "{fixed} bytes of static and {dynamic} of dynamic shared memory are past the limit of {limit}"
            ));
        }
        if let Some(required) = self.function().cluster
            && let Some(given) = geometry.cluster.replace(required).filter(|given| *given != required)
        {
            return refuse(format!("it requires clusters of {required:?}, not {given:?}"));
        }
        let cluster = geometry.cluster_shape();
        let grid = geometry.grid;
        if grid.iter().zip(cluster).any(|(blocks, size)| blocks.checked_rem(size) != Some(0)) {
            return refuse(format!("clusters of {cluster:?} do not divide a grid of {grid:?}"));
        }
        if geometry.blocks_in_cluster() > MAX_CLUSTER_SIZE {
            return refuse(format!("a cluster of {cluster:?} has more than {MAX_CLUSTER_SIZE} blocks"));
        }
        Ok(())
    }

    fn workgroup_variables(&self, geometry: &Geometry) -> Vec<Extent> {
        let extent = |(&number, &start): (&u32, &u64)| {
            let variable = &self.program.variables.shared[number as usize];
            let (size, origin) = match variable.size {
                Some(size) => (size, Origin::Workgroup(variable.name.clone())),
                None => (geometry.dynamic_shared_memory.into(), Origin::DynamicWorkgroup),
            };
            Extent { start, size, origin, number: 0 }
        };
        let mut extents = Vec::from_iter(self.shared_addresses.iter().map(extent));
        extents.sort_by_key(|extent| extent.start);
        extents.dedup_by_key(|extent| (extent.start, extent.size));
        extents
    }

    fn start(&self, place: Place, context: &mut Context<'_>) -> Result<Box<dyn Subgroup + '_>> {
        Ok(Box::new(Warp::new(self, place, context)?))
    }
}
