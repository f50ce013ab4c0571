//! Finds the files of a vendor's toolkit. Each vendor says where its own are kept.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::llvm::LlvmModule;
use crate::options::Options;
use crate::support::os::own_file;
use crate::target::Component;

/// Where one vendor's toolkits are installed. A path may have a `*` at the end of a component.
pub(super) struct Layout {
    /// The flag that names a toolkit.
    pub flag: &'static str,
    pub variables: &'static [&'static str],
    /// Programs in a toolkit's `bin`, by which it is found on PATH.
    pub programs: &'static [&'static str],
    /// Folders under Python's `site-packages`.
    pub wheels: &'static [&'static str],
    /// The folder that `scripts/setup` fills, under the user's data folder.
    pub own: &'static str,
    /// What installs it, for messages.
    pub installers: &'static str,
    pub system: &'static [&'static str],
}

/// The places to look in, in order: each with its name for messages and the folders that it stands for.
pub(super) struct Search {
    layout: &'static Layout,
    places: Vec<(String, Vec<PathBuf>)>,
}

impl Search {
    /// `explicit`, the flag's value, rules out every other place. A variable does not, since one is often left
    /// pointing at a partial install.
    pub fn new(layout: &'static Layout, explicit: Option<&Path>, options: &Options) -> Self {
        let named = |origin: &str, path: &Path| (format!("{origin} ({})", path.display()), vec![path.to_owned()]);
        if let Some(path) = explicit {
            return Self { layout, places: vec![named(layout.flag, path)] };
        }
        let variable = |name: &str| options.tools.variable(name).map(Path::new);
        let by_variable = |name: &str| {
            variable(name).map_or((format!("${name} (unset)"), Vec::new()), |path| named(&format!("${name}"), path))
        };
        let list = |name| variable(name).into_iter().flat_map(std::env::split_paths).filter(|path| path.is_absolute());

        let mut places = Vec::from_iter(options.tools.toolkit.iter().map(|path| named("toolkit=", path)));
        places.extend(layout.variables.iter().map(|name| by_variable(name)));
        places.push((
            "PATH".into(),
            list("PATH").flat_map(|folder| layout.programs.iter().map(move |program| folder.join(program))).collect(),
        ));
        places.push(by_variable("CONDA_PREFIX"));

        let home = variable("HOME").map(|home| home.join(".local"));
        let prefixes = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable).map(Path::to_owned);
        let prefixes =
            prefixes.chain(list("PATH").filter_map(|folder| Some(folder.parent()?.to_owned()))).chain(home.clone());
        // The Python package has this code in a library, one folder below `site-packages`.
        let own_file = own_file().filter(|file| file.is_absolute());
        let above_own_file = |levels| own_file.as_ref().and_then(|file| Some(file.ancestors().nth(levels)?.to_owned()));
        let packages = above_own_file(2).into_iter().chain(list("PYTHONPATH")).chain(
            prefixes
                .flat_map(|prefix| ["site", "dist"].map(|kind| prefix.join(format!("lib/python3*/{kind}-packages")))),
        );
        places.push((
            "pip's folders".into(),
            packages.flat_map(|folder| layout.wheels.iter().map(move |wheel| folder.join(wheel))).collect(),
        ));

        let data = variable("XDG_DATA_HOME").map(Path::to_owned).or(home.map(|home| home.join("share")));
        // A release archive has its files in `share`, beside `bin` and `lib`. The Python package has that beside the library.
        let above_program =
            std::env::current_exe().ok().and_then(|program| Some(program.ancestors().nth(2)?.to_owned()));
        let roots =
            IndexSet::<_>::from_iter([above_own_file(1), above_own_file(2), above_program].into_iter().flatten());
        let shipped = roots.into_iter().map(|root| root.join("share"));
        let fixed = data
            .into_iter()
            .chain(shipped.filter(|share| share.join("gpu-opt").is_dir()))
            .map(|data| data.join("gpu-opt").join(layout.own))
            .chain(layout.system.iter().map(PathBuf::from));
        places.extend(fixed.map(|path| (path.display().to_string(), vec![path])));
        Self { layout, places }
    }

    /// The first of `files` that `suits` in the first toolkit that has one, and the places tried.
    fn locate(&self, files: &[&str], suits: fn(&Path) -> bool) -> (Option<PathBuf>, Vec<String>) {
        let mut searched = Vec::new();
        for (name, paths) in &self.places {
            searched.push(name.clone());
            let roots = paths.iter().flat_map(|path| if name == "PATH" { around_program(path) } else { expand(path) });
            if let Some(file) = roots.flat_map(|root| within(&root, files, suits)).next() {
                return (Some(file), searched);
            }
        }
        (None, searched)
    }

    /// Looks for the component `name` as each of `files` under each toolkit.
    pub fn find(&self, name: &str, purpose: &str, files: &[&str]) -> Component {
        self.component(name, purpose, self.locate(files, |_| true))
    }

    /// The same for bitcode, passing over any that this LLVM cannot read. If that is all there is, it is the result,
    /// so that the error says what is wrong with it.
    pub fn find_bitcode(&self, name: &str, purpose: &str, files: &[&str]) -> Component {
        match self.locate(files, |path| std::fs::read(path).is_ok_and(|bitcode| LlvmModule::can_read(&bitcode))) {
            (None, _) => self.find(name, purpose, files),
            found => self.component(name, purpose, found),
        }
    }

    fn component(&self, name: &str, purpose: &str, (path, searched): (Option<PathBuf>, Vec<String>)) -> Component {
        let variable = self.layout.variables.first().unwrap_or(&"PATH");
        let remedy = format!(
            "run {}, set {variable} or pass {}; `gpu-opt doctor` shows what is installed",
            self.layout.installers, self.layout.flag
        );
        Component { path, searched, ..Component::new(name, purpose, remedy) }
    }
}

/// The first of `files` that exists under `root`, and `suits`.
fn within(root: &Path, files: &[&str], suits: fn(&Path) -> bool) -> Option<PathBuf> {
    files.iter().flat_map(|file| expand(&root.join(file))).find(|path| path.is_file() && suits(path))
}

/// The toolkits that `program` may belong to, if it exists: where it is, and where it points.
fn around_program(program: &Path) -> Vec<PathBuf> {
    let Ok(real) = program.canonicalize() else { return Vec::new() };
    [program, &real].into_iter().flat_map(|path| path.ancestors().skip(1).take(2)).map(Path::to_owned).collect()
}

/// The paths that match `pattern`, the highest version first.
fn expand(pattern: &Path) -> Vec<PathBuf> {
    let mut paths = vec![PathBuf::new()];
    for component in pattern.components() {
        let Some(stem) = component.as_os_str().to_str().and_then(|text| text.strip_suffix('*')) else {
            for path in &mut paths {
                path.push(component);
            }
            continue;
        };
        let entries = paths.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        paths = entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(stem))
            .map(|entry| entry.path())
            .collect();
        paths.sort_by_cached_key(|path| {
            let numbers = path
                .to_string_lossy()
                .split(|c: char| !c.is_ascii_digit())
                .filter_map(|digits| digits.parse().ok())
                .collect::<Vec<u64>>();
            (std::cmp::Reverse(numbers), path.clone())
        });
    }
    paths
}
