//! Cargo keeps the arrows between crates one-way. This does the same for the modules of each.
//!
//! A module and those inside it may use each other. Two that lie side by side may not, directly or
//! through others, and a name that is imported from their parent counts for the module that defines it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

type Name = Vec<String>;

/// What one file names of its own crate, outside its tests.
#[derive(Default)]
struct Module {
    path: Name,
    children: BTreeSet<String>,
    mentions: Vec<Name>,
    /// By their last word.
    imports: BTreeMap<String, Name>,
}

impl Module {
    fn read(path: Name, code: &str) -> Self {
        let (file, mut module) = (syn::parse_file(code).unwrap(), Self { path, ..Self::default() });
        for item in &file.items {
            if let syn::Item::Mod(child) = item {
                module.children.insert(child.ident.to_string());
            }
        }
        module.visit_file(&file);
        module
    }

    fn absolute(&self, words: &[String]) -> Option<Name> {
        let ups = words.iter().take_while(|word| *word == "super").count();
        Some(match words[0].as_str() {
            "crate" => words[1..].to_vec(),
            "self" => [&self.path, &words[1..]].concat(),
            "super" => [&self.path[..self.path.len() - ups], &words[ups..]].concat(),
            first if self.children.contains(first) => [&self.path, words].concat(),
            _ => return None,
        })
    }

    fn import(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let with = |word: &syn::Ident| [prefix, &[word.to_string()]].concat();
        let words = match tree {
            syn::UseTree::Path(it) => return self.import(&with(&it.ident), &it.tree),
            syn::UseTree::Group(it) => {
                return it.items.iter().for_each(|it| self.import(prefix, it));
            }
            syn::UseTree::Name(it) => with(&it.ident),
            syn::UseTree::Rename(it) => with(&it.ident),
            syn::UseTree::Glob(_) => prefix.to_vec(),
        };
        if let Some(name) = self.absolute(&words) {
            self.imports.insert(words[words.len() - 1].clone(), name.clone());
            self.mentions.push(name);
        }
    }
}

impl Visit<'_> for Module {
    /// The only modules that are written inline are tests.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let words = Vec::from_iter(path.segments.iter().map(|it| it.ident.to_string()));
        self.mentions.extend(self.absolute(&words).filter(|_| words.len() > 1));
        visit::visit_path(self, path);
    }
}

/// The module that defines `name`.
fn home<'a>(modules: &'a BTreeMap<Name, Module>, name: &[String]) -> &'a Name {
    let module = (0..=name.len()).rev().find_map(|end| modules.get(&name[..end])).unwrap();
    match name.get(module.path.len()).and_then(|word| module.imports.get(word)) {
        Some(source) if source != name => home(modules, source),
        _ => &module.path,
    }
}

/// Each arrow that lies on a circle, with a name that draws it.
fn circles(modules: impl Iterator<Item = Module>) -> Vec<String> {
    let modules = BTreeMap::from_iter(modules.map(|it| (it.path.clone(), it)));
    let mut arrows = BTreeMap::new();
    for (from, module) in &modules {
        for name in &module.mentions {
            let to = home(&modules, name);
            if let Some(fork) = from.iter().zip(to).position(|(a, b)| a != b) {
                let example = format!("{} uses {}", from.join("::"), name.join("::"));
                arrows.insert((&from[..=fork], &to[..=fork]), example);
            }
        }
    }
    let leads_to = |start, end| {
        let (mut seen, mut queue) = (BTreeSet::new(), vec![start]);
        while let Some(at) = queue.pop() {
            let next = arrows.keys().filter(|(from, _)| *from == at).map(|(_, to)| *to);
            queue.extend(next.filter(|to| seen.insert(*to)));
        }
        seen.contains(end)
    };
    arrows.iter().filter(|((from, to), _)| leads_to(*to, *from)).map(|(_, it)| it.clone()).collect()
}

fn modules(source: &Path) -> impl Iterator<Item = Module> {
    let files = walkdir::WalkDir::new(source).into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|file| file.extension().is_some_and(|it| it == "rs")).map(move |file| {
        let inside = file.strip_prefix(source).unwrap().with_extension("");
        let words = inside.iter().map(|word| word.to_string_lossy().into_owned());
        let path = words.filter(|word| !["mod", "lib", "main"].contains(&word.as_str())).collect();
        Module::read(path, &fs::read_to_string(&file).unwrap())
    })
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let root = ros_e2e::root();
    let libraries = fs::read_dir(root.join("crates")).unwrap().map(|entry| entry.unwrap().path());
    let mut found = String::new();
    for folder in libraries.chain(["agent", "control-mock", "notify-cli"].map(|it| root.join(it))) {
        for arrow in circles(modules(&folder.join("src"))) {
            found += &format!("{}: {arrow}\n", folder.file_name().unwrap().display());
        }
    }
    assert!(found.is_empty(), "\n{found}");
}

#[test]
fn a_circle_is_found_through_a_reexport() {
    let files = [
        ("", "mod a; mod b; pub use a::A;"),
        ("a", "use super::b::B;"),
        ("b", "type B = crate::A;"),
    ];
    let read = |(name, code): (&str, _)| {
        Module::read(name.split_terminator(':').map(Into::into).collect(), code)
    };
    assert_eq!(circles(files.into_iter().map(read)), ["a uses b::B", "b uses A"]);
}
