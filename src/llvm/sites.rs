//! What leads from a tool's complaint back to the source.

use std::collections::HashSet;

use gpu_opt_passes::Location;

use super::LlvmModule;

/// A call of an intrinsic or of inline assembly. Tools name these without saying where they are, and the module does
/// not survive a fatal error, so they are noted before code is generated.
#[derive(Clone)]
pub(crate) struct Site {
    pub function: String,
    /// The intrinsic's name, or the assembly.
    pub text: String,
    pub is_assembly: bool,
    pub location: Location,
}

impl Site {
    /// Each function's first call of each.
    pub fn all_in(module: &LlvmModule) -> Vec<Self> {
        let mut sites = Vec::new();
        for function in module.functions() {
            let mut seen = HashSet::new();
            for call in function.instructions() {
                let Some(callee) = call.callee().filter(|callee| !seen.contains(callee)) else { continue };
                let intrinsic = callee.as_global().filter(|it| it.is_intrinsic()).map(|it| it.name());
                let is_assembly = intrinsic.is_none();
                if let Some((text, location)) = intrinsic.or_else(|| call.inline_assembly()).zip(call.location()) {
                    seen.insert(callee);
                    sites.push(Self { function: function.name(), text, is_assembly, location });
                }
            }
        }
        sites
    }

    /// Whether it calls the intrinsic `name`, with any types.
    pub fn calls(&self, name: &str) -> bool {
        self.text.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// How many of its words `quotation` has.
    pub fn likeness(&self, quotation: &str) -> usize {
        let is_gap = |c: char| !c.is_alphanumeric() && c != '_';
        let quoted: HashSet<_> = quotation.split(is_gap).filter(|word| !word.is_empty()).collect();
        self.text.split(is_gap).collect::<HashSet<_>>().intersection(&quoted).count()
    }
}

/// A symbol's name as its Rust or C++ source has it.
pub(crate) fn readable(symbol: &str) -> String {
    let rust = rustc_demangle::try_demangle(symbol).ok().map(|name| format!("{name:#}"));
    let cpp = || cpp_demangle::Symbol::new(symbol).ok()?.demangle(&Default::default()).ok();
    symbol.starts_with('_').then(|| rust.or_else(cpp)).flatten().unwrap_or_else(|| symbol.to_owned())
}
