//! What the shared flow asks of a vendor, and the parameters that both vendors' attributes have.

use std::path::PathBuf;
use std::sync::Arc;

use gpu_opt_objects::CodeObject;
use gpu_opt_passes::bail;

use super::{Isa, Library, LlvmTarget};
use crate::input::LinkInput;
use crate::llvm::{FileKind, LlvmModule, MachineSpec};
use crate::target::{Job, Lowering, Parameters, Property, Serialized};
use crate::{Diagnostic, Error, Kind, Options, Payload, Result};

pub(crate) trait Vendor: Send + Sync {
    /// The chip or target ID.
    fn name(&self) -> String;
    /// Its dialects, the one that translates to LLVM IR first.
    fn dialects(&self) -> &'static [&'static str];
    /// What follows `llvm.` in the names of its intrinsics.
    fn intrinsic_prefix(&self) -> &'static str;
    /// The lanes in a subgroup.
    fn subgroup_size(&self) -> u32;
    fn machine(&self) -> &MachineSpec;
    fn common(&self) -> &Common;
    fn lowering(&self) -> Lowering;

    /// The name of its library's routine for a C function on floats of 32 or 64 bits.
    fn math_routine(&self, function: &str, bits: u32) -> String;
    /// Adapts the user's code, with their bitcode linked in, before device libraries are chosen.
    fn prepare(&self, module: &mut LlvmModule, job: &Job<'_>) -> Result<()>;
    /// LLVM passes that must run at that point too, because they add calls into the libraries.
    fn early_passes(&self, _module: &LlvmModule) -> Option<&'static str> {
        None
    }
    /// The device library that ought to define `symbol`. It is an error if that one is needed and cannot be had.
    fn library_for(&self, symbol: &str) -> Result<Option<Arc<Library>>>;
    /// Tells the linked libraries about the target.
    fn configure(&self, module: &mut LlvmModule);

    /// Whether the driver supplies `symbol` when it loads the object.
    fn driver_provides(&self, _symbol: &str) -> bool {
        false
    }
    /// The most static workgroup memory for one kernel, and what to do about needing more.
    fn workgroup_memory_limit(&self) -> (u64, &'static str);
    /// Which chips have the instruction for an intrinsic that this one lacks.
    fn chips_with(&self, _intrinsic: &str) -> Option<String> {
        None
    }

    /// Works around the back end's faults, just before it runs.
    fn before_code_generation(&self, _module: &mut LlvmModule) {}
    /// The back end's own passes over LLVM IR that its results depend on.
    fn back_end_passes(&self) -> Option<&'static str> {
        None
    }
    /// What LLVM emits on the way to a binary.
    fn direct_output(&self) -> FileKind;
    /// About how many LLVM instructions take as long to compile as the fixed cost of one more part.
    fn part_size(&self) -> usize;
    fn make_binary(&self, parts: Vec<Isa>, job: &Job<'_>) -> Result<Serialized>;
    /// How a finished object differs from what was asked for.
    fn discrepancy(&self, contents: &CodeObject) -> Option<String>;
    fn properties(&self, payload: Payload) -> Vec<(&'static str, Property)>;
    /// What affects its objects besides the machine and the user's bitcode: flags, device libraries and tools.
    fn fingerprint(&self) -> String;
    fn records_positions(&self) -> bool {
        false
    }
    /// The files of its toolkit that it has looked at.
    fn toolkit_files(&self) -> Vec<PathBuf>;
    fn warm_up(&self, _job: &Job<'_>) {}
    /// The same target with a default raised, if that may cure `error`.
    fn fallback(&self, _error: &Error) -> Option<LlvmTarget> {
        None
    }
}

/// The parameters and options that mean the same for every vendor, validated.
#[derive(Clone)]
pub(crate) struct Common {
    /// What starts the triple of bitcode that may be linked.
    pub architecture: &'static str,
    pub level: u8,
    /// Each feature's name, and whether it is turned on.
    pub features: Vec<(String, bool)>,
    /// The user's bitcode.
    pub link: Vec<Arc<Library>>,
    /// The files that were read for it.
    pub files: Vec<PathBuf>,
    /// The options of the pass that converts to the LLVM dialect.
    pub conversion_options: String,
    /// The options that were given and have no effect on this target.
    pub unused_options: Vec<&'static str>,
}

impl Common {
    /// Notes that the option `name` has no effect, if it `is_given`.
    pub fn ignore(&mut self, name: &'static str, is_given: bool) {
        self.unused_options.extend(is_given.then_some(name));
    }

    /// `known_features` are the back end's.
    pub fn new(
        attribute: &Parameters<'_>,
        options: &Options,
        known_features: &[String],
        architecture: &'static str,
    ) -> Result<Self> {
        let level = options.opt_level.map(i64::from).or(attribute.integer("O")).unwrap_or(2);
        if !(0..=3).contains(&level) {
            bail!(Diagnostic::error(Kind::Target, format!("the optimization level must be from 0 to 3, not {level}")));
        }
        if let Some(folder) = options.toolkit.as_ref().filter(|folder| !folder.is_dir()) {
            let error =
                Diagnostic::error(Kind::MissingTool, format!("the toolkit `{}` is not a folder", folder.display()));
            bail!(error.help("correct `toolkit=`, or leave it out to search the usual places"));
        }
        let features = attribute.string("features").unwrap_or_default();
        let features = features.split(',').map(str::trim).filter(|feature| !feature.is_empty());
        let features = features.map(|feature| parse_feature(feature, known_features)).collect::<Result<Vec<_>>>()?;
        if let Some((name, _)) = features.iter().find(|(name, on)| *on && features.contains(&(name.clone(), false))) {
            bail!(Diagnostic::error(Kind::Target, format!("the feature `{name}` is turned both on and off")));
        }

        // The options' files serve every target, so each takes those of its own architecture.
        let load = |inputs: &[LinkInput]| inputs.iter().map(Library::load_all).collect::<Result<Vec<_>>>();
        let shared = load(&options.link)?.into_iter().flatten();
        let own = attribute.link()?;
        let files = options.link.iter().chain(&own).filter_map(LinkInput::path).collect();
        let own = load(&own)?.into_iter().flatten();
        let shared = shared.filter(|library| library.suits(architecture) || !library.is_for_a_gpu());
        let shared: Vec<_> = shared.collect();
        let unused_options = Vec::from_iter((shared.is_empty() && !options.link.is_empty()).then_some("--link"));
        let link: Vec<_> = shared.into_iter().chain(own).map(Arc::new).collect();
        link.iter().try_for_each(|library| library.check_suits(architecture))?;

        let width = options.index_bitwidth.map_or(String::new(), |bits| format!(" index-bitwidth={bits}"));
        let conversion_options = format!("use-bare-ptr-memref-call-conv={}{width}", options.bare_pointers);
        Ok(Self { architecture, level: level as u8, features, link, files, conversion_options, unused_options })
    }
}

fn parse_feature(feature: &str, known: &[String]) -> Result<(String, bool)> {
    let (sign, name) = feature.split_at(usize::from(feature.starts_with(['+', '-'])));
    if !known.iter().any(|known| known == name) {
        let sign = if sign.is_empty() { "+" } else { sign };
        let error = Diagnostic::error(Kind::Target, format!("unknown feature `{feature}`"));
        bail!(error.suggest(&format!("{sign}{name}"), known.iter().map(|known| format!("{sign}{known}"))));
    }
    if sign.is_empty() {
        bail!(
            Diagnostic::error(Kind::Target, format!("the feature `{name}` has no sign"))
                .help(format!("write `+{name}` or `-{name}`"))
        );
    }
    Ok((name.to_owned(), sign == "+"))
}
