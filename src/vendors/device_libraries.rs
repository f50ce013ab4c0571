//! The vendors' bitcode, read once however many jobs want it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gpu_opt_passes::Result;

use crate::bitcode::Library;
use crate::options::Options;
use crate::support::input::{LinkInput, read_file};
use crate::target::Component;

type Slot = Arc<OnceLock<Result<Arc<Library>>>>;

#[derive(Default)]
pub(super) struct DeviceLibraries(Mutex<HashMap<String, Slot>>);

impl DeviceLibraries {
    /// The library `name`: the bytes that `options` supply, or else the file that `find` finds. `subject` is what
    /// needs it, for the error.
    pub fn get<'a>(
        &self,
        name: &str,
        options: &Options,
        subject: &str,
        find: impl FnOnce() -> &'a Component,
    ) -> Result<Arc<Library>> {
        let supplied = options.tools.supplied_libraries.iter().rev().find_map(|input| match input {
            LinkInput::Bytes(supplied, bytes) if supplied == name => Some(bytes),
            _ => None,
        });
        if let Some(bytes) = supplied {
            return self
                .once(format!("{name} at {:p}", bytes.as_ptr()), || Library::unread(name.to_owned(), bytes.clone()));
        }
        let component = find();
        let path: &Path = component.path.as_deref().ok_or_else(|| component.missing(subject))?;
        let name = path.display().to_string();
        self.once(name.clone(), || Library::unread(name, read_file(path)?.into()))
    }

    fn once(&self, key: String, read: impl FnOnce() -> Result<Library>) -> Result<Arc<Library>> {
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        slot.get_or_init(|| read().map(Arc::new)).clone()
    }
}
