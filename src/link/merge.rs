//! Makes one module of a link's inputs, with only its exports visible.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use gpu_opt_objects::CodeObject;
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::endless_loops::warn_of_endless_loops;
use crate::bitcode::{Library, Member, Origin};
use crate::codegen::generate::run_passes;
use crate::codegen::libraries::{import, resolve};
use crate::codegen::{Serializer, math};
use crate::llvm::{LlvmModule, readable};
use crate::options::Payload;
use crate::support::pool::Pool;
use crate::target::{Isa, Job, LlvmTarget, Serialized, Use};

const TRIPLES: &str = "build it for nvptx64-nvidia-cuda or amdgcn-amd-amdhsa";

static C_ROUTINES: LazyLock<Result<Arc<Library>>> = LazyLock::new(|| {
    Library::load("gpu-link's C routines".into(), include_bytes!("c_routines.ll")[..].into(), false).map(Arc::new)
});

/// A relocatable object, of which the compiler has kept no bitcode.
struct Native {
    name: String,
    bytes: Arc<[u8]>,
    contents: CodeObject,
}

#[derive(Default)]
pub(super) struct Inputs {
    whole: Vec<Arc<Library>>,
    archived: Vec<Arc<Library>>,
    natives: Vec<Native>,
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let rest = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    rest.and_then(|rest| middle.split('*').try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

impl Inputs {
    pub fn load(members: &[Member], pool: &Pool) -> Result<Self> {
        let load = |member: &Member| match member {
            Member::Code { name, bytes, is_archived } => {
                Library::load(name.clone(), bytes.clone(), *is_archived).map(Some)
            }
            Member::Native { .. } => Ok(None),
        };
        let mut inputs = Self::default();
        for (library, member) in pool.map(members, load).into_iter().zip(members) {
            match member {
                Member::Code { is_archived: true, .. } => inputs.archived.extend(library?.map(Arc::new)),
                Member::Code { .. } => inputs.whole.extend(library?.map(Arc::new)),
                Member::Native { name, bytes, is_archived } => match CodeObject::parse(bytes) {
                    Ok(contents) if *is_archived && contents.kernels.is_empty() => {}
                    Ok(contents) => inputs.natives.push(Native { name: name.clone(), bytes: bytes.clone(), contents }),
                    Err(error) => {
                        bail!(Diagnostic::error(Kind::Link, format!("cannot link `{name}`: {error}")).help(TRIPLES))
                    }
                },
            }
        }
        Ok(inputs)
    }

    fn libraries(&self) -> impl Iterator<Item = &Arc<Library>> {
        self.whole.iter().chain(&self.archived)
    }

    /// Which members are from archives, which their bytes do not show.
    pub fn shape(&self) -> Vec<blake3::Hash> {
        self.whole.iter().map(|library| library.digest()).collect()
    }

    /// What the code with the kernels was built for.
    pub fn origin(&self) -> Origin {
        if let Some(Native { contents, .. }) = self.natives.first() {
            let wave = contents.kernels.iter().find_map(|kernel| kernel.wavefront_size);
            let features = Vec::from_iter(wave.map(|size| format!("+wavefrontsize{size}")));
            let chip = Some(contents.target.clone());
            let code_object_version = contents.code_object_version;
            return Origin { chip, features, code_object_version, ..Origin::default() };
        }
        let origins = || self.libraries().filter_map(|library| library.origin.as_ref());
        let typical = origins().find(|it| !it.kernels.is_empty()).or_else(|| origins().find(|it| it.chip.is_some()));
        typical.cloned().unwrap_or_default()
    }

    /// The error for an input that was built for no GPU, if there is one.
    pub fn foreign(&self) -> Option<Diagnostic> {
        let library = self.libraries().find(|library| !library.is_for_a_gpu())?;
        Some(
            Diagnostic::error(
                Kind::Link,
                format!("`{}` was built for {}, which is no GPU's triple", library.name, library.triple),
            )
            .help(TRIPLES),
        )
    }

    pub fn serialize(&self, target: &LlvmTarget, exports: &[String], job: &Job<'_>) -> Result<Serialized> {
        self.foreign().map_or(Ok(()), Err)?;
        self.libraries().try_for_each(|library| library.check_suits(target.profile.architecture))?;
        let natives =
            self.natives.iter().map(|native| native.check(&target.profile.name, job)).collect::<Result<Vec<_>>>()?;

        let kernels: HashSet<_> = self
            .libraries()
            .filter_map(|it| it.origin.as_ref())
            .flat_map(|it| &it.kernels)
            .map(String::as_str)
            .collect();
        let is_kept = |name: &str| kernels.contains(name) || exports.iter().any(|it| matches(it, name));
        let mut module = job.timings.time("merge", || self.merge(target, is_kept, job))?;
        // A descriptor exists only after code generation, and is always exported.
        let is_missing = |name: &&String| {
            !name.contains('*') && !name.ends_with(".kd") && module.global(name).is_none_or(|it| it.is_declaration())
        };
        if let Some(name) = exports.iter().find(is_missing).filter(|_| self.natives.is_empty()) {
            let error = Diagnostic::error(
                Kind::Link,
                format!("`{}` is to be exported, but nothing defines it", readable(name)),
            );
            bail!(error.suggest(name, self.libraries().flat_map(|library| library.symbols())));
        }
        for global in module.globals().into_iter().filter(|global| !global.is_declaration()) {
            if is_kept(&global.name()) && !global.is_local() {
                global.export()
            } else if !global.is_kernel() {
                global.internalize()
            }
        }
        run_passes(target, &mut module, "globaldce", job)?;
        math::adopt_c_functions(&module, target);
        let missing = module.globals().into_iter().filter(|global| global.is_declaration());
        let uses: HashMap<_, _> = missing.filter_map(|global| Some((global.name(), Use::of(global)?))).collect();
        if let Some(slot) = &job.uses {
            _ = slot.set(uses);
        }
        // rustc asks for it in every build, and NVIDIA's assembler would not optimize code that has it.
        if !job.options().code.line_tables {
            module.strip_debug_info();
        }

        let defined = module.functions().into_iter().filter(|it| it.is_kernel()).map(|it| it.name());
        let native = self.natives.iter().flat_map(|native| &native.contents.kernels).map(|it| it.name.clone());
        let expected: Vec<_> = defined.chain(native).collect();
        Serializer {
            natives: &natives,
            inspect: &|part| warn_of_endless_loops(part, job),
            ..Serializer::new(target, job, &expected)
        }
        .finish(module)
    }

    fn merge(&self, target: &LlvmTarget, is_kept: impl Fn(&str) -> bool, job: &Job<'_>) -> Result<LlvmModule> {
        let empty = LlvmModule::parse(b"").map_err(|it| Diagnostic::error(Kind::Internal, it.first_line()))?;
        let mut module = target.adopt(empty, job)?;
        self.whole.iter().try_for_each(|library| import(&mut module, library, false, job))?;
        let mut providers = HashMap::new();
        for library in self.archived.iter().rev() {
            providers.extend(library.symbols().iter().map(|symbol| (symbol.as_str(), library)));
        }
        for library in &self.archived {
            let is_first =
                |name: &&String| providers.get(name.as_str()).is_some_and(|first| Arc::ptr_eq(first, library));
            let roots: Vec<_> = library.symbols().iter().filter(|name| is_kept(name)).filter(is_first).collect();
            if !roots.is_empty() {
                for name in roots {
                    module.ask_for(name);
                }
                import(&mut module, library, true, job)?;
            }
        }
        let last_resort = |symbol: &str| Some(C_ROUTINES.as_ref().ok()?).filter(|it| it.symbols().contains(symbol));
        resolve(&mut module, job, |symbol| {
            Ok(providers.get(symbol).copied().or_else(|| last_resort(symbol)).cloned())
        })?;
        Ok(module)
    }
}

impl Native {
    fn check(&self, target: &str, job: &Job<'_>) -> Result<Isa> {
        let Self { name, bytes, contents } = self;
        let refuse = |why: String| {
            let error = Diagnostic::error(Kind::Link, format!("`{name}` is machine code {why}"));
            Err(error
                .help("give bitcode instead, as with rustc's `-Clinker-plugin-lto` or clang's `-emit-llvm`")
                .into())
        };
        match contents.undefined_symbols.first() {
            _ if contents.target != target => refuse(format!("for {}, but the target is {target}", contents.target)),
            _ if !matches!(job.payload(), Payload::Bin | Payload::Fatbin) => {
                refuse("and can become only an object".into())
            }
            // A kernel's registers and stack were counted without knowing what it calls, so a call could overrun them.
            Some(symbol) => refuse(format!("that uses `{}`, which cannot be added to it now", readable(symbol))),
            None => Ok(Isa::Object(bytes.to_vec())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_matches_anything() {
        assert!(["*", "ab*", "*cab", "a*c*b", "abcab", "a**b"].iter().all(|pattern| matches(pattern, "abcab")));
        assert!(!["", "ab", "b*", "*a", "abca*ab", "a*c*c*"].iter().any(|pattern| matches(pattern, "abcab")));
    }
}
