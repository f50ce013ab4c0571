//! The parameters that both vendors' attributes have.

use std::path::PathBuf;
use std::sync::Arc;

use gpu_opt_objects::Promise;
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use crate::bitcode::Library;
use crate::options::Options;
use crate::support::input::LinkInput;
use crate::target::Parameters;

/// The parameters and options that mean the same for every vendor, validated.
pub(super) struct Common {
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
    /// The pass that starts every lowering.
    pub description_pass: String,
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
        let level = options.code.opt_level.map(i64::from).or(attribute.integer("O")).unwrap_or(2);
        if !(0..=3).contains(&level) {
            bail!(Diagnostic::error(Kind::Target, format!("the optimization level must be from 0 to 3, not {level}")));
        }
        if let Some(folder) = options.tools.toolkit.as_ref().filter(|folder| !folder.is_dir()) {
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
        let shared = load(&options.tools.link)?.into_iter().flatten();
        let own = attribute.link()?;
        let files = options.tools.link.iter().chain(&own).filter_map(LinkInput::path).collect();
        let own = load(&own)?.into_iter().flatten();
        let shared = shared.filter(|library| library.suits(architecture) || !library.is_for_a_gpu());
        let shared: Vec<_> = shared.collect();
        let unused_options = Vec::from_iter((shared.is_empty() && !options.tools.link.is_empty()).then_some("--link"));
        let link: Vec<_> = shared.into_iter().chain(own).map(Arc::new).collect();
        link.iter().try_for_each(|library| library.check_suits(architecture))?;

        let width = options.code.index_bitwidth.map_or(String::new(), |bits| format!(" index-bitwidth={bits}"));
        let conversion_options = format!("use-bare-ptr-memref-call-conv={}{width}", options.code.bare_pointers);
        let bare = options.code.bare_pointers;
        let assume = Promise::list(options.code.assume.iter().copied());
        let description_pass = format!("gpu-describe-kernels{{bare-pointers={bare}{width} assume={{{assume}}}}}");
        let level = level as u8;
        Ok(Self { architecture, level, features, link, files, conversion_options, description_pass, unused_options })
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
