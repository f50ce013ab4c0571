//! Optimizes each routine of a vendor's math library once for a target, however many modules and kernels call it.

use std::sync::Arc;

use gpu_opt_passes::{Diagnostic, Error, Kind, Result};

use super::generate::run_passes;
use super::libraries::{import, retarget};
use super::pass_lists;
use crate::bitcode::{Library, Routine, RoutineKey};
use crate::llvm::{Failure, Global, LlvmModule, References};
use crate::target::{Job, LlvmTarget, OwnPasses};

/// How a vendor's libraries are told of the target.
pub(crate) struct Settings<'a> {
    /// What starts the name of each math routine. These keep no state.
    pub math_prefix: &'static str,
    /// Stands for what `apply` does.
    pub identity: String,
    /// Answers the questions that the library code in a module asks about the target.
    pub apply: &'a dyn Fn(&mut LlvmModule),
}

pub(super) struct Preparer<'a> {
    pub target: &'a LlvmTarget,
    pub passes: &'a OwnPasses,
    pub settings: &'a Settings<'a>,
    pub job: &'a Job<'a>,
}

impl Preparer<'_> {
    /// Links in, ready optimized, the math routines that `module` calls. One that is made from a symbol that the user
    /// has replaced is left for plain linking, which also reports what is missing.
    pub fn link(
        &self,
        module: &mut LlvmModule,
        library_for: &dyn Fn(&str) -> Result<Option<Arc<Library>>>,
        is_users: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        let mut names = Vec::from_iter(module.undefined().into_iter().map(Global::name));
        names.retain(|name| name.starts_with(self.settings.math_prefix) && !is_users(name));
        let Some(Ok(Some(library))) = names.first().map(|name| library_for(name)) else { return Ok(()) };

        // Two threads may both prepare a routine, which costs less than one's waiting, and they get the same.
        let missing = Vec::from_iter(names.iter().filter(|name| !library.routines.has_tried(&self.key(name))).cloned());
        if !missing.is_empty() {
            self.prepare(&library, &missing)?;
        }
        for routine in names.iter().filter_map(|name| library.routines.get(&self.key(name))) {
            if !routine.sources.iter().any(|symbol| is_users(symbol)) {
                import(module, &routine.library, true, self.job)?;
            }
        }
        Ok(())
    }

    fn key(&self, name: &str) -> RoutineKey {
        let machine = self.target.machine(self.job).clone();
        RoutineKey { name: name.to_owned(), machine, settings: self.settings.identity.clone() }
    }

    /// Adds `names` to the library's routines. None depends on which others are made with it.
    fn prepare(&self, library: &Library, names: &[String]) -> Result<()> {
        let Self { target, job, .. } = *self;
        let internal = |failure: Failure| -> Error {
            let message = format!("cannot prepare the routines of `{}`: {}", library.name, failure.first_line());
            Diagnostic::error(Kind::Internal, message).into()
        };
        let mut module = target.adopt(LlvmModule::parse(&[]).map_err(internal)?, job)?;
        for name in names {
            module.ask_for(name);
        }
        import(&mut module, library, true, job)?;
        retarget(target, &module, job);
        let sources = closures(&module, names);
        (self.settings.apply)(&mut module);
        self.optimize(&mut module, names)?;

        let needed = closures(&module, names);
        for ((name, sources), needed) in names.iter().zip(sources).zip(needed) {
            let mut routine = None;
            if let Some((sources, needed)) = sources.zip(needed) {
                let bitcode = module.extract(&needed).map_err(internal)?;
                routine = Some(Routine { library: Library::unread(library.name.clone(), bitcode.into())?, sources });
            }
            library.routines.insert(self.key(name), routine);
        }
        Ok(())
    }

    /// Inlines the helpers of the functions `names`. Those that are left can be merged with their copies in other routines.
    fn optimize(&self, module: &mut LlvmModule, names: &[String]) -> Result<()> {
        let mut marked = Vec::new();
        for function in module.functions().into_iter().filter(|function| !function.is_declaration()) {
            if names.contains(&function.name()) {
                function.export();
            }
            if !function.has_flag("noinline") && !function.has_flag("alwaysinline") {
                function.set_flag("alwaysinline");
                marked.push(function.name());
            }
        }
        run_passes(self.target, module, &pass_lists::for_routines(self.passes), self.job)?;
        // Whether a routine is worth inlining depends on the kernel.
        for it in marked.iter().filter_map(|name| module.global(name)) {
            it.clear_flag("alwaysinline");
        }
        for global in module.globals().into_iter().filter(|global| !global.is_declaration()) {
            global.make_mergeable();
        }
        Ok(())
    }
}

/// For each of `names`, the names of all that it refers to; `None` if it is undefined, or involves an alias.
fn closures(module: &LlvmModule, names: &[String]) -> Vec<Option<Vec<String>>> {
    let references = References::of(module);
    let closure = |name: &String| {
        let routine = module.global(name).filter(|global| !global.is_declaration())?;
        references.walk_from(routine).map(|it| (it.is_function() || it.is_variable()).then(|| it.name())).collect()
    };
    names.iter().map(closure).collect()
}
