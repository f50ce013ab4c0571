//! Cuts a large module into parts that compile independently. The cut depends on the module alone, never on the
//! number of threads, so that the object's bytes do not either.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use gpu_opt_passes::analysis::groups::Groups;
use gpu_opt_passes::{Diagnostic, Error, Kind, Result};
use indexmap::IndexSet;

use crate::llvm::{Failure, Global, LlvmModule, References, WORKGROUP};

/// More parts than this cost more in overhead than they gain on any machine.
const MAX_PARTS: usize = 128;
/// About how many LLVM instructions take as long to compile as the fixed cost of one more part.
const PART_SIZE: usize = 1500;

/// A larger table is kept once, with all the kernels that read it in one part.
const LARGEST_COPIED_TABLE: u64 = 256;
/// The address space of constant memory, of which an NVIDIA object has too little for any copy.
const CONSTANT: u32 = 4;

#[derive(Default)]
pub(super) struct Part {
    pub number: usize,
    /// The symbols that this part, and no other, exports.
    owned: HashSet<String>,
    /// Those, and all that they refer to.
    needed: IndexSet<String>,
    instructions: usize,
}

/// Whether each part may have its own copy of `global`, without a program being able to tell.
fn can_copy(global: Global<'_>) -> bool {
    if global.is_function() {
        !global.is_kernel()
    } else {
        // Device libraries have tables that are never written, yet not marked constant.
        let is_table = global.is_local() && (global.is_constant() || global.value().is_only_read());
        let is_cheap = global.size() <= LARGEST_COPIED_TABLE && global.address_space() != CONSTANT;
        // Workgroup memory belongs to one launch of one kernel.
        is_table && is_cheap || global.address_space() == WORKGROUP
    }
}

/// Whether it is a function whose address is taken. Any kernel could then be handed it, so a back end must see them all
/// together to lay out their workgroup memory and count their registers.
fn is_called_indirectly(global: Global<'_>) -> bool {
    global.is_function() && global.calls().len() != global.value().users().len()
}

/// The parts, or `None` if the module must stay whole or has fewer than four times [`PART_SIZE`] instructions.
pub(super) fn plan(module: &LlvmModule) -> Option<Vec<Part>> {
    let mut definitions = module.globals();
    definitions.retain(|global| !global.is_declaration());
    let is_plain = |global: &Global<'_>| (global.is_function() || global.is_variable()) && !global.is_reserved();
    if definitions.iter().filter(|global| global.is_kernel()).count() < 2
        || !definitions.iter().all(is_plain)
        || definitions.iter().copied().any(is_called_indirectly)
        || module.has_module_level_state()
    {
        return None;
    }
    for global in module.globals().into_iter().filter(|global| global.name().is_empty()) {
        global.rename("unnamed");
    }
    let sizes: HashMap<_, _> = definitions.iter().map(|global| (*global, global.instructions().len())).collect();
    let unique: HashSet<_> = definitions.iter().copied().filter(|global| !can_copy(*global)).collect();

    // Exports that reach the same unique definition form one group.
    let references = References::of(module);
    let exports: Vec<_> =
        definitions.iter().filter(|global| !global.is_local()).map(|&it| (it, references.reachable_from(it))).collect();
    let mut joined = Groups::new(exports.len());
    let mut first_to_reach = HashMap::new();
    for (export, (_, reached)) in exports.iter().enumerate() {
        for global in reached.iter().filter(|global| unique.contains(global)) {
            joined.join(export, *first_to_reach.entry(*global).or_insert(export));
        }
    }
    let mut groups = Vec::new();
    for members in joined.among(0..exports.len()) {
        let owned = Vec::from_iter(members.iter().map(|&export| exports[export].0));
        groups.push((owned, IndexSet::from_iter(members.iter().flat_map(|&export| exports[export].1.iter().copied()))));
    }

    // Helpers are counted for each group that uses them, since each will probably inline them.
    let size = |needed: &IndexSet<Global<'_>>| needed.iter().filter_map(|global| sizes.get(global)).sum::<usize>();
    // Each part repeats some work, so their number grows only with the root of the size. A power of two of equal
    // parts keeps the usual numbers of cores busy to the end.
    let total = groups.iter().map(|(_, needed)| size(needed)).sum::<usize>();
    let count = (1 << (total / PART_SIZE).max(1).isqrt().ilog2()).min(groups.len()).min(MAX_PARTS);
    let mut parts: Vec<_> = (0..count).map(|number| Part { number, ..Part::default() }).collect();
    groups.sort_by_cached_key(|(_, needed)| Reverse(size(needed)));
    for (owned, needed) in &groups {
        let part = parts.iter_mut().min_by_key(|part| part.instructions)?;
        part.owned.extend(owned.iter().map(|global| global.name()));
        part.needed.extend(needed.iter().map(|global| global.name()));
        part.instructions += size(needed).max(1);
    }
    (count > 1).then_some(parts)
}

fn cannot_split(failure: Failure) -> Error {
    Diagnostic::error(Kind::Internal, format!("cannot split the module: {}", failure.first_line())).into()
}

impl Part {
    /// The bitcode of what this part needs of the `whole` module.
    pub fn extract(&self, whole: &mut LlvmModule) -> Result<Vec<u8>> {
        whole.extract(&Vec::from_iter(self.needed.iter().cloned())).map_err(cannot_split)
    }

    /// Makes this part from that bitcode.
    pub fn load(&self, bitcode: &[u8]) -> Result<LlvmModule> {
        let module = LlvmModule::parse(bitcode).map_err(cannot_split)?;
        for global in module.globals().into_iter().filter(|global| !self.owned.contains(&global.name())) {
            global.internalize();
            // PTX parts are joined as text, where even local names must differ.
            if global.is_local() {
                global.rename(&format!("{}${}", global.name(), self.number));
            }
        }
        Ok(module)
    }
}
