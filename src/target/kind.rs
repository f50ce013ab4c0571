//! What makes targets out of attributes and names.

use gpu_opt_passes::Result;

use super::{Component, Parameters, TargetAttr};
use crate::options::Options;

/// A kind of target attribute. Kinds that were registered later are asked first.
pub trait TargetKind: Send + Sync {
    /// Validates an attribute, or returns `None` to leave it to another kind.
    fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>>;

    /// The text of the attribute that `--target=name` stands for, if the name looks like one of this kind's.
    fn attribute_for(&self, _name: &str, _options: &Options) -> Option<String> {
        None
    }

    /// The names that `--target` takes.
    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    /// The dialects that its targets have in [`TargetAttr::dialects`]. Other targets refuse operations of these.
    fn dialects(&self) -> &[&str] {
        &[]
    }

    /// The parts of its toolkit, for `gpu-opt doctor`.
    fn components(&self, _options: &Options) -> Vec<Component> {
        Vec::new()
    }

    /// The options with which to compile for a device, the best first, if the device is one of this kind's and naming
    /// its target is not enough. A later choice is tried if a tool is missing or lacks the chip, the code is another
    /// vendor's, or the device's driver is too old for the object.
    fn choices_for_device(&self, _device: &str, _options: &Options) -> Option<Vec<Options>> {
        None
    }

    /// The pipeline text to run in place of the pass or pipeline `name`, in a pipeline that serializes.
    fn replace_pass(&self, _name: &str, _options: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// The pipeline text to run in front of the upstream pass `name`, to take from it what it would get wrong.
    /// `serializes` is false if the IR is only to be printed, which must leave alone all that upstream gets right.
    #[doc(hidden)]
    fn passes_before(&self, _name: &str, _pass_options: &str, _options: &Options, _serializes: bool) -> String {
        String::new()
    }
}
