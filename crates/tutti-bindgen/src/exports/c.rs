//! Writes the entries for C. Each converts its arguments, calls its body, and hands an error to the right handler.

use std::collections::BTreeSet;

use super::bodies::{Bodies, Body};
use super::entry::Entry;
use crate::functions::{Direction, Function, Parameter, functions};
use crate::kind::Kind;

/// Types of which one parameter of a body stands for several in C, and for how many. Each has a function `new`.
const GROUPS: [(&str, usize); 5] =
    [("TypedBuffer", 3), ("LazyBuffer", 3), ("VaryingBlocks", 4), ("MixedBlocks", 4), ("TargetBuffer", 4)];

/// Which of the functions that share a body is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Blocking,
    Immediate,
    Persistent,
}

pub(super) fn entries(bodies: &Bodies) -> String {
    let mut code = String::new();
    let mut unused: BTreeSet<&str> = bodies.names().collect();
    for function in functions() {
        let (name, form) = find_body(&function, bodies).unwrap_or_else(|| panic!("{} has no body", function.name));
        unused.remove(&*name);
        code += &entry(&function, bodies.get(&name).expect("it has just been found"), form);
    }
    assert!(unused.is_empty(), "{unused:?} name no MPI function; a helper of a body is private or `pub(crate)`");
    code
}

/// The name of the body that serves a function.
fn find_body(function: &Function, bodies: &Bodies) -> Option<(String, Form)> {
    let (_prefix, name) = function.name.split_once('_')?;
    let full = name.to_lowercase();
    let plain = full.strip_suffix("_c").unwrap_or(&full);
    let candidates = [
        (Some(&*full), Form::Blocking),
        (Some(plain), Form::Blocking),
        (plain.strip_suffix("_init"), Form::Persistent),
        (plain.strip_prefix('i'), Form::Immediate),
        (plain.strip_prefix('r'), Form::Immediate),
    ];
    for (candidate, form) in candidates {
        if let Some(name) = candidate
            && let Some(body) = bodies.get(name)
            && (form == Form::Blocking || body.takes("Form"))
        {
            return Some((name.into(), form));
        }
    }
    None
}

fn entry(function: &Function, body: &Body, form: Form) -> String {
    let call = call(function, body, form);
    let work = match function.result {
        None => format!("run({:?}, abi, #[inline(always)] || Ok({call}?), move || {})", function.name, owner(function)),
        Some(_) => format!("evaluate(abi, || Ok({call}))"),
    };
    let entry = Entry::for_c(function.clone());
    let signature = entry.full_signature();
    let head = format!("#[inline(never)] pub unsafe extern \"C\" fn {}{signature}", entry.name());
    match entry.inlined_name() {
        None => format!("{head} {{ {work} }}\n"),
        Some(inlined) => format!(
            "{head} {{ {inlined}{} }}\n#[inline(always)] pub unsafe fn {inlined}{signature} {{ {work} }}\n",
            entry.arguments("abi")
        ),
    }
}

/// The expression that converts a function's arguments and calls its body.
fn call(function: &Function, body: &Body, form: Form) -> String {
    let mut converted = function.parameters.iter().map(|parameter| conversion(parameter, function));
    let mut take = |count: usize| {
        let taken: Vec<String> = converted.by_ref().take(count).collect();
        assert!(taken.len() == count, "{} has too many parameters for {}", body.path, function.name);
        taken.join(", ")
    };
    let mut arguments = Vec::new();
    for type_name in &body.parameter_types {
        arguments.push(match (type_name.as_str(), form) {
            ("Abi", _) => "abi".into(),
            ("Width", _) if function.is_large() => "Width::Large".into(),
            ("Width", _) => "Width::Int".into(),
            ("Form", Form::Blocking) => "Form::Blocking".into(),
            ("Form", Form::Immediate) => format!("Form::Immediate({})", take(1)),
            ("Form", Form::Persistent) => format!("Form::Persistent({})", take(2)),
            _ => match GROUPS.iter().find(|(group, _)| group == type_name) {
                Some((group, count)) => format!("{group}::new({})", take(*count)),
                None => take(1),
            },
        });
    }
    assert!(converted.next().is_none(), "{} has too few parameters for {}", body.path, function.name);
    format!("{}({})", body.path, arguments.join(", "))
}

fn conversion(parameter: &Parameter, function: &Function) -> String {
    let variable = parameter.variable();
    let is_message = function.parameters.iter().take(3).map(|first| first.name).eq(["buf", "count", "datatype"]);
    let raw = if is_message && parameter.name == "datatype" {
        "unless_empty(count_, datatype_, abi)".into()
    } else if let Some(len) = length(parameter, function) {
        format!("Bounded::new({variable}, {len})")
    } else {
        variable
    };
    format!("FromC::from_c({raw}, \"{}\", abi)?", parameter.name)
}

/// The expression for the length of an array or the room for a string, if the table gives one.
fn length(parameter: &Parameter, function: &Function) -> Option<String> {
    // A status is one thing, though Fortran has it as an array.
    let length = parameter.length.filter(|length| !length.is_empty() && parameter.kind != Kind::Fint)?;
    if let Some(constant) = length.strip_prefix("MPI_") {
        return Some(format!("constant::{constant}.wide(abi)"));
    }
    let (name, added) = length.split_once('+').unwrap_or((length, "0"));
    let counter = function.parameter(name).unwrap_or_else(|| panic!("{} has no parameter `{name}`", function.name));
    let variable = counter.variable();
    let value = if counter.is_indirect() { format!("length_at({variable})") } else { format!("i64::from({variable})") };
    Some(if added == "0" { value } else { format!("{value} + {added}") })
}

/// The expression for the object whose error handler applies.
fn owner(function: &Function) -> String {
    if function.name.starts_with("MPI_T_") {
        return "Owner::Caller".into();
    }
    if function.name == "MPI_File_open" || function.name == "MPI_File_delete" {
        return "Owner::File(Handle::NULL)".into();
    }
    let first_input = |kinds: &[&str]| {
        let mut inputs = function.parameters.iter().filter(|parameter| parameter.direction != Direction::Out);
        inputs.find(|parameter| parameter.kind.is_handle(kinds))
    };
    let mut owner = first_input(&["Comm", "Win", "File", "Session"]);
    let makes_object = function.parameters.last().is_some_and(|last| last.kind.is_handle(&["Comm", "Session"]));
    if owner.is_none() && makes_object {
        owner = first_input(&["Errhandler"]);
    }
    match owner {
        Some(owner) if owner.is_indirect() => format!("Owner::from(handle_at({}, abi))", owner.variable()),
        Some(owner) => format!("Owner::from({}.handle(abi))", owner.variable()),
        None => "Owner::Process".into(),
    }
}
