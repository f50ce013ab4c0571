//! Reads the files that can be linked in: bitcode, textual IR, archives and rlibs. Knows nothing of targets.

mod archive;
mod library;
mod routines;

pub(crate) use self::archive::{Member, members};
pub(crate) use self::library::{Library, Origin};
pub(crate) use self::routines::{Routine, RoutineKey, Routines};
