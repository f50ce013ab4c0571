//! The routines of one library that have been made ready for some target.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::Library;
use crate::llvm::MachineSpec;

/// One function, with all that it needs.
pub(crate) struct Routine {
    pub library: Library,
    /// The symbols that it was made from.
    pub sources: Vec<String>,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct RoutineKey {
    pub name: String,
    pub machine: MachineSpec,
    /// Stands for what the library was told of the target.
    pub settings: String,
}

/// A value is `None` for a name that cannot be made a routine.
#[derive(Default)]
pub(crate) struct Routines(Mutex<HashMap<RoutineKey, Option<Arc<Routine>>>>);

impl Routines {
    pub fn has_tried(&self, key: &RoutineKey) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).contains_key(key)
    }

    pub fn get(&self, key: &RoutineKey) -> Option<Arc<Routine>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(key)?.clone()
    }

    pub fn insert(&self, key: RoutineKey, routine: Option<Routine>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(key, routine.map(Arc::new));
    }
}
