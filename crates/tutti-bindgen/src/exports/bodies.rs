//! Finds the hand-written bodies of the C functions, by parsing their source.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use syn::{FnArg, Item, ItemFn, Type, UseTree, Visibility};

/// Every `pub fn` and every `pub use x as y` in the module `functions`, by name.
#[derive(Default)]
pub(super) struct Bodies(BTreeMap<String, Body>);

#[derive(Clone)]
pub(super) struct Body {
    /// From the root of the crate.
    pub path: String,
    /// For each parameter, the name of its type without any path or generics. It is empty for a reference.
    pub parameter_types: Vec<String>,
}

impl Body {
    pub fn takes(&self, type_name: &str) -> bool {
        self.parameter_types.iter().any(|name| name == type_name)
    }
}

impl Bodies {
    pub fn scan(folder: &Path) -> Bodies {
        let mut bodies = Bodies::default();
        bodies.scan_folder(folder, "crate::functions");
        bodies
    }

    pub fn get(&self, name: &str) -> Option<&Body> {
        self.0.get(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    fn scan_folder(&mut self, folder: &Path, module: &str) {
        let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("cannot list {}: {error}", folder.display()));
        for entry in entries {
            let path = entry.expect("the folder has just been listed").path();
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let inner = if stem == "mod" { module.into() } else { format!("{module}::{stem}") };
            if path.is_dir() {
                self.scan_folder(&path, &inner);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                self.scan_file(&path, &inner);
            }
        }
    }

    fn scan_file(&mut self, path: &Path, module: &str) {
        let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
        let file = syn::parse_file(&text)
            .unwrap_or_else(|error| panic!("cannot parse {}: {error}; rustfmt will show where", path.display()));
        for item in &file.items {
            if let Item::Fn(function @ ItemFn { vis: Visibility::Public(_), .. }) = item {
                let name = function.sig.ident.to_string();
                let parameter_types = function.sig.inputs.iter().map(type_name).collect();
                self.insert(name.clone(), Body { path: format!("{module}::{name}"), parameter_types });
            }
        }
        for item in &file.items {
            if let Item::Use(import) = item
                && matches!(import.vis, Visibility::Public(_))
            {
                self.add_aliases(&import.tree, module);
            }
        }
    }

    fn add_aliases(&mut self, tree: &UseTree, module: &str) {
        match tree {
            UseTree::Path(path) => self.add_aliases(&path.tree, module),
            UseTree::Group(group) => {
                for inner in &group.items {
                    self.add_aliases(inner, module);
                }
            }
            UseTree::Rename(alias) => {
                let original = self.get(&alias.ident.to_string());
                let original = original.unwrap_or_else(|| panic!("`{}` is no body in {module}", alias.ident));
                let body = Body { path: format!("{module}::{}", alias.rename), ..original.clone() };
                self.insert(alias.rename.to_string(), body);
            }
            UseTree::Name(_) | UseTree::Glob(_) => {}
        }
    }

    fn insert(&mut self, name: String, body: Body) {
        assert!(!self.0.contains_key(&name), "two modules define `{name}`");
        self.0.insert(name, body);
    }
}

fn type_name(parameter: &FnArg) -> String {
    if let FnArg::Typed(parameter) = parameter
        && let Type::Path(named) = &*parameter.ty
        && let Some(last) = named.path.segments.last()
    {
        return last.ident.to_string();
    }
    String::new()
}
