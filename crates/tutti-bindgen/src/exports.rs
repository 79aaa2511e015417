//! Writes the exports and the constants of `tutti-capi`, whose documentation gives the conventions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::functions::types;
use crate::{Abi, Constant, Direction, Function, Parameter, constants, functions, write_generated};

/// The build script of `tutti-capi`. It generates `exports.rs` and `constants.rs`.
pub fn build_exports(chapters: &Path) {
    let mut bodies = Bodies::default();
    bodies.scan(chapters, "crate::chapters");
    let exports: String = functions().iter().map(|function| export(function, &mut bodies)).collect();
    let strays: Vec<_> = bodies.by_name.keys().filter(|name| !bodies.used.contains(*name)).collect();
    assert!(strays.is_empty(), "{strays:?} name no MPI function; a helper in a chapter is private or `pub(crate)`");
    write_generated("exports.rs", &(exports + &crate::fortran::entries()));
    write_generated("constants.rs", &rust_constants(&constants()));
    println!("cargo::rerun-if-changed={}", chapters.display());
}

/// The hand-written functions.
#[derive(Default)]
struct Bodies {
    by_name: BTreeMap<String, Body>,
    used: BTreeSet<String>,
}

struct Body {
    path: String,
    takes_form: bool,
    takes_width: bool,
}

impl Bodies {
    fn scan(&mut self, path: &Path, module: &str) {
        if path.is_dir() {
            for entry in fs::read_dir(path).expect("cannot list the chapters").flatten() {
                let path = entry.path();
                let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                self.scan(&path, &if stem == "mod" { module.into() } else { format!("{module}::{stem}") });
            }
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(path).expect("cannot read a chapter");
            text.split("\npub ").skip(1).for_each(|item| self.add(item, module));
        }
    }

    /// Notes the functions that an item defines, given its text after `pub`.
    fn add(&mut self, item: &str, module: &str) {
        let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let (names, head) = match item.split_once(' ') {
            Some(("fn", rest)) => (vec![rest], rest.split('{').next()),
            Some(("use", rest)) => (rest.split(';').take(1).flat_map(|it| it.split(" as ").skip(1)).collect(), None),
            _ => return,
        };
        for name in names.iter().filter_map(|text| text.split(|letter| !is_name(letter)).next()) {
            let takes = |parameter| head.is_some_and(|head| head.contains(parameter));
            let (path, takes_form, takes_width) =
                (format!("{module}::{name}"), takes("form: Form"), takes("width: Width"));
            let earlier = self.by_name.insert(name.into(), Body { path, takes_form, takes_width });
            assert!(earlier.is_none(), "two chapters define `{name}`");
        }
    }

    /// The expression that converts a function's arguments and calls its body, if it has one.
    fn call(&mut self, function: &Function) -> Option<String> {
        let full = function.name.split_once('_')?.1.to_lowercase();
        let plain = full.strip_suffix("_c").unwrap_or(&full);
        let immediate = plain.strip_prefix('i').map_or_else(|| plain.replacen("_i", "_", 1), String::from);
        let candidates = [
            (&*full, "Blocking", 0),
            (plain, "Blocking", 0),
            (plain.trim_end_matches("_init"), "Persistent", 2),
            (&immediate, "Immediate", 1),
            (plain.trim_start_matches('r'), "Immediate", 1),
        ];
        let (name, body, form, trailing) = candidates.into_iter().find_map(|(name, form, trailing)| {
            let body = self.by_name.get(name).filter(|body| trailing == 0 || body.takes_form)?;
            Some((name, body, form, trailing))
        })?;
        self.used.insert(name.into());
        let is_message = function.parameters.iter().take(3).map(|it| it.name).eq(["buf", "count", "datatype"]);
        let convert = |it: &Parameter| match it.name {
            "datatype" if is_message => "FromC::from_c(unless_empty(count_, datatype_), \"datatype\")?".into(),
            name => format!("FromC::from_c({}, \"{name}\")?", variable(it)),
        };
        let mut arguments: Vec<String> = function.parameters.iter().map(convert).collect();
        if body.takes_form {
            let fields = arguments.split_off(arguments.len() - trailing).join(", ");
            arguments.push(if trailing == 0 { format!("Form::{form}") } else { format!("Form::{form}({fields})") });
        }
        arguments.extend(body.takes_width.then(|| format!("Width::{}", if plain == full { "Int" } else { "Large" })));
        Some(format!("{}({})", body.path, arguments.join(", ")))
    }
}

/// A parameter's name, kept apart from Rust's keywords.
fn variable(parameter: &Parameter) -> String {
    format!("{}_", parameter.name)
}

/// `MPI_X` and `PMPI_X` both jump to a private function, so that a profiler's `MPI_X` replaces only the first.
fn export(function: &Function, bodies: &mut Bodies) -> String {
    let name = &function.name;
    let list = |each: fn(&Parameter) -> String| function.parameters.iter().map(each).collect::<Vec<_>>().join(", ");
    let (parameters, arguments) = (list(|it| format!("{}: {}", variable(it), it.rust_type())), list(variable));
    let signature = format!("({parameters}) -> {}", types(function.result.unwrap_or("int")).1);
    let call = bodies.call(function).unwrap_or_else(|| format!("compile_error!(\"{name} has no body\")"));
    let work = match function.result {
        None => format!("run(\"{name}\", #[inline(always)] || Ok({call}?), move || {})", owner(function)),
        Some(_) => format!("evaluate(|| Ok({call}))"),
    };
    let entry = |prefix| {
        format!("#[unsafe(no_mangle)] unsafe extern \"C\" fn {prefix}{name}{signature} {{ do_{name}({arguments}) }}\n")
    };
    format!("#[inline(never)] unsafe extern \"C\" fn do_{name}{signature} {{ {work} }}\n{}{}", entry(""), entry("P"))
}

/// The expression for the object whose error handler applies.
fn owner(function: &Function) -> String {
    let input = |kinds: &[&str]| {
        let mut inputs = function.parameters.iter().filter(|it| it.direction != Direction::Out);
        inputs.find(|it| kinds.contains(&it.kind))
    };
    let makes_object = function.parameters.last().is_some_and(|it| matches!(it.kind, "comm" | "session"));
    match input(&["comm", "win", "file", "session"]).or(input(&["errhandler"]).filter(|_| makes_object)) {
        _ if function.name.starts_with("MPI_T_") => "Owner::Caller".into(),
        _ if matches!(&*function.name, "MPI_File_open" | "MPI_File_delete") => "Owner::File(Handle::NULL)".into(),
        Some(it) if it.is_indirect() => format!("Owner::from(Handle::at({}))", variable(it)),
        Some(it) => format!("Owner::from({}.handle())", variable(it)),
        None => "Owner::Process".into(),
    }
}

fn rust_constants(constants: &[Constant]) -> String {
    let (mut code, mut handles, mut classes) = (String::new(), String::new(), String::new());
    for constant in constants {
        let (full_name, name) = (constant.name, constant.name.split_once('_').unwrap_or_default().1);
        let numbers = Abi::ALL.map(|abi| constant.number(abi));
        let name = name.strip_prefix('2').map_or(name.into(), |rest| format!("TWO_{rest}"));
        if let (Some(kind), Some(id)) = (constant.handle_kind(), numbers[0]) {
            let integers = Abi::ALL.map(|abi| constant.integer(abi).unwrap_or_default());
            code += &format!("pub const {name}: Handle<kind::{}> = Handle::new({id:#x});\n", kind.name);
            handles += &format!("    NamedHandle {{ id: {id:#x}, name: {full_name:?}, integer: {integers:?} }},\n");
        } else if let [Some(standard), Some(mpich), Some(ompi)] = numbers {
            code += &format!("pub const {name}: Constant = Constant([{standard}, {mpich}, {ompi}]);\n");
            if name.trim_start_matches("T_").starts_with("ERR_") && name != "ERR_LASTCODE" {
                classes += &format!("    ({full_name:?}, {name}),\n");
            }
        }
    }
    format!(
        "{code}pub static HANDLES: &[NamedHandle] = &[\n{handles}];\n\
         pub static ERROR_CLASSES: &[(&str, Constant)] = &[\n{classes}];\n"
    )
}
