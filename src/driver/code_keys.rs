//! Keys that stand for code: without its targets, and without its position in the file unless the object records that.

use std::cell::RefCell;
use std::collections::HashMap;

use gpu_opt_passes::device::units::{Holding, Unit};
use gpu_opt_passes::mlir::{AttributeExt, Op, PrintOptions};

use super::caching::hash;
use crate::cache::Key;

/// Text gives only the names of resources.
const RESOURCE: &str = "dense_resource<";

#[derive(Clone, Copy)]
struct Printed {
    key: Key,
    /// Each printing numbers these anew, so two keys do not show which of them their operations share.
    has_distinct_attributes: bool,
}

/// Makes the keys of modules and of their units, printing each symbol only once.
#[derive(Default)]
pub(super) struct CodeKeys<'a>(RefCell<HashMap<(Op<'a>, bool), Printed>>);

impl<'a> CodeKeys<'a> {
    pub fn of_module(&self, module: Op<'a>, records_positions: bool) -> Key {
        let attributes = own_attributes(module);
        if records_positions || module.has_debug_scope() || attributes.contains(RESOURCE) {
            return self.printed(module, records_positions).key;
        }
        let symbols = Vec::from_iter(module.children().into_iter().map(|symbol| self.printed(symbol, false)));
        if symbols.iter().any(|symbol| symbol.has_distinct_attributes) {
            return self.printed(module, false).key;
        }
        let keys = Vec::from_iter(symbols.iter().flat_map(|symbol| *symbol.key.as_bytes()));
        hash(&[b"module", attributes.as_bytes(), &keys])
    }

    /// The keys of `units`, which were cut from `module`.
    pub fn of_units(&self, units: &[Unit<'a>], module: Op<'a>, records_positions: bool) -> Vec<Key> {
        let attributes = hash(&[own_attributes(module).as_bytes()]);
        let describe = |&(member, holding): &(Op<'a>, Holding)| {
            format!("{holding:?} {},", self.printed(member, records_positions).key)
        };
        let key = |unit: &Unit<'a>| {
            hash(&[b"unit", attributes.as_bytes(), String::from_iter(unit.members.iter().map(describe)).as_bytes()])
        };
        units.iter().map(key).collect()
    }

    fn printed(&self, op: Op<'a>, records_positions: bool) -> Printed {
        *self.0.borrow_mut().entry((op, records_positions)).or_insert_with(|| print(op, records_positions))
    }
}

fn own_attributes(module: Op<'_>) -> String {
    let attributes = module.attributes().into_iter().filter(|(name, _)| name != "targets");
    format!("{:?}", Vec::from_iter(attributes.map(|(name, value)| (name, value.to_text()))))
}

fn print(op: Op<'_>, records_positions: bool) -> Printed {
    let targets = if op.name() == "gpu.module" { op.remove("targets") } else { None };
    let debug_info =
        records_positions || op.walk().into_iter().any(|op| op.name() == "cf.assert" || op.has_debug_scope());
    let bytes = op.print(PrintOptions { generic: true, local_scope: true, debug_info, ..PrintOptions::default() });
    let text = String::from_utf8_lossy(&bytes);
    let key = hash(&[&bytes, &if text.contains(RESOURCE) { op.to_bytecode() } else { Vec::new() }]);
    if let Some(targets) = targets {
        op.set("targets", targets);
    }
    Printed { key, has_distinct_attributes: text.contains("distinct[") }
}
