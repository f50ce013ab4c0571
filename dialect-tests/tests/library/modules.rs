//! Which of a crate's modules refer to which, with `super::` paths and re-exports followed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree, Visibility};

/// The names from the crate's root down.
type Names = Vec<String>;

#[derive(Default)]
struct Module {
    /// What each name that a `use` brings in stands for, as written.
    imports: BTreeMap<String, Names>,
    /// Every path in it, as written.
    paths: Vec<Names>,
    types: Vec<String>,
}

pub struct Crate(BTreeMap<Names, Module>);

pub struct Reference {
    pub from: Names,
    pub to: Names,
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} uses {}", self.from.join("::"), self.to.join("::"))
    }
}

fn parse(file: &Path) -> Vec<Item> {
    syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap().items
}

fn with(path: &[String], name: impl ToString) -> Names {
    [path, &[name.to_string()]].concat()
}

/// Each name that `tree` brings in, with its path.
fn flatten(prefix: &[String], tree: &UseTree) -> Vec<(String, Names)> {
    match tree {
        UseTree::Path(path) => flatten(&with(prefix, &path.ident), &path.tree),
        UseTree::Group(group) => group.items.iter().flat_map(|item| flatten(prefix, item)).collect(),
        UseTree::Name(name) if name.ident == "self" => vec![(prefix.last().unwrap().clone(), prefix.to_vec())],
        UseTree::Name(name) => vec![(name.ident.to_string(), with(prefix, &name.ident))],
        UseTree::Rename(rename) => vec![(rename.rename.to_string(), with(prefix, &rename.ident))],
        UseTree::Glob(_) => vec![("*".into(), prefix.to_vec())],
    }
}

/// Adds each `a::b::c` in `tokens`. Tokens are read, and not syntax, so as to see into macros.
fn collect_paths(tokens: TokenStream, paths: &mut Vec<Names>) {
    let mut path = Names::new();
    let mut colons = 0;
    for token in tokens {
        match token {
            TokenTree::Punct(mark) if mark.as_char() == ':' => colons += 1,
            TokenTree::Ident(name) if colons == 2 => (path, colons) = (with(&path, name), 0),
            other => {
                paths.extend((path.len() > 1).then(|| path.clone()));
                path = Names::new();
                colons = 0;
                match other {
                    TokenTree::Ident(name) => path.push(name.to_string()),
                    TokenTree::Group(group) => collect_paths(group.stream(), paths),
                    _ => {}
                }
            }
        }
    }
    paths.extend((path.len() > 1).then_some(path));
}

impl Crate {
    /// Reads the crate whose root is `file`, without its tests.
    pub fn read(file: &Path) -> Self {
        let mut all = Self(BTreeMap::new());
        all.add(Names::new(), parse(file), file.parent().unwrap());
        all
    }

    fn add(&mut self, path: Names, items: Vec<Item>, folder: &Path) {
        let mut module = Module::default();
        for item in items {
            match item {
                Item::Mod(inner) if inner.ident == "tests" => {}
                Item::Mod(inner) => {
                    let folder = folder.join(inner.ident.to_string());
                    let items = match inner.content {
                        Some((_, items)) => items,
                        None if folder.is_dir() => parse(&folder.join("mod.rs")),
                        None => parse(&folder.with_extension("rs")),
                    };
                    self.add(with(&path, &inner.ident), items, &folder);
                }
                Item::Use(import) => {
                    // A `pub use` only offers a name. Whoever takes it refers to its definition.
                    let names = flatten(&[], &import.tree);
                    if !matches!(import.vis, Visibility::Public(_)) {
                        module.paths.extend(names.iter().map(|(_, path)| path.clone()));
                    }
                    module.imports.extend(names);
                }
                other => {
                    module.types.extend(match &other {
                        Item::Enum(it) => Some(it.ident.to_string()),
                        Item::Struct(it) => Some(it.ident.to_string()),
                        Item::Trait(it) => Some(it.ident.to_string()),
                        _ => None,
                    });
                    collect_paths(other.into_token_stream(), &mut module.paths);
                }
            }
        }
        self.0.insert(path, module);
    }

    /// The module that defines what `path` means in the module `start`; `None` if that is in another crate.
    fn resolve(&self, start: &[String], path: &[String]) -> Option<Names> {
        let mut at = start.to_vec();
        for (position, name) in path.iter().enumerate() {
            match name.as_str() {
                "crate" => at.clear(),
                "self" => {}
                "super" => _ = at.pop(),
                _ if self.0.contains_key(&with(&at, name)) => at.push(name.clone()),
                _ => {
                    return match self.0[&at].imports.get(name).filter(|meaning| meaning[0] != *name) {
                        Some(meaning) => self.resolve(&at, &[meaning, &path[position + 1..]].concat()),
                        None => (position > 0).then_some(at),
                    };
                }
            }
        }
        Some(at)
    }

    /// Those between modules other than the root.
    pub fn references(&self) -> Vec<Reference> {
        let mut references = Vec::new();
        for (from, module) in self.0.iter().filter(|(from, _)| !from.is_empty()) {
            let targets = module.paths.iter().filter_map(|path| self.resolve(from, path));
            references.extend(targets.filter(|to| !to.is_empty()).map(|to| Reference { from: from.clone(), to }));
        }
        references
    }

    /// The references between top-level modules that are part of a circle.
    pub fn circular_references(&self) -> Vec<String> {
        circles(self.references(), |path| path[..1].to_vec())
    }

    /// The references between the files under the top-level module `part` that are part of a circle.
    pub fn circular_references_in(&self, part: &str) -> Vec<String> {
        let mut references = self.references();
        references.retain(|reference| reference.from[0] == part && reference.to[0] == part);
        circles(references, Names::clone)
    }

    /// The paths that reach one of the crate's own items by the name under which its root offers it.
    pub fn paths_through_root(&self) -> Vec<String> {
        let offered = &self.0[&Names::new()].imports;
        let mut found = Vec::new();
        for (from, module) in &self.0 {
            for path in module.paths.iter().filter(|path| path[0] == "crate" && path.len() > 1) {
                if offered.contains_key(&path[1]) && self.resolve(from, path).is_some() {
                    found.push(format!("{} uses {}", from.join("::"), path.join("::")));
                }
            }
        }
        found
    }

    /// Each struct, enum and trait, with its module.
    pub fn types(&self) -> Vec<(Names, String)> {
        self.0.iter().flat_map(|(path, module)| module.types.iter().map(|name| (path.clone(), name.clone()))).collect()
    }
}

/// Those of `references` that are part of a circle, where `part_of` says which modules count as one.
fn circles(mut references: Vec<Reference>, part_of: impl Fn(&Names) -> Names) -> Vec<String> {
    references.retain(|reference| part_of(&reference.from) != part_of(&reference.to));
    // A reference into a part that uses none, or out of one that none uses, is in no circle.
    loop {
        let users: BTreeSet<_> = references.iter().map(|reference| part_of(&reference.from)).collect();
        let used: BTreeSet<_> = references.iter().map(|reference| part_of(&reference.to)).collect();
        let before = references.len();
        references.retain(|it| users.contains(&part_of(&it.to)) && used.contains(&part_of(&it.from)));
        if references.len() == before {
            return references.iter().map(Reference::to_string).collect();
        }
    }
}
