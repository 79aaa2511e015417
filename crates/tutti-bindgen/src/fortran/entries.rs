//! Writes the entries that Fortran programs call. Each converts its arguments, and calls the body of the C function.

use super::routines;
use super::vendors::{module_procedures, synonyms};
use crate::functions::types;
use crate::{Direction, Function, Parameter, handle_kind};

pub(crate) fn entries() -> String {
    routines().map(|function| entry(&function)).chain(module_procedures()).collect()
}

/// The names by which programs call a routine, and the style of each.
pub(super) fn symbols(function: &Function) -> Vec<(String, &'static str)> {
    let name = &function.name;
    let mut symbols = vec![(function.f08_name(), if function.has_buffer() { "Descriptors" } else { "Modern" })];
    if !function.is_large() {
        symbols.push((name.clone(), "Classic"));
        if function.has_buffer() {
            symbols.push((format!("{name}_f08"), "Modern"));
        }
        if function.parameters.iter().any(|parameter| parameter.name == "baseptr") {
            symbols.push((format!("{name}_cptr"), "Classic"));
        }
    }
    symbols
}

fn entry(function: &Function) -> String {
    let name = &function.name;
    let names = function.words();
    let (parameters, passed) =
        (names.iter().map(|name| format!("{name}: usize, ")).collect::<String>(), names.join(", "));
    let (mut before, mut arguments, mut after) = (String::new(), Vec::new(), String::new());
    for parameter in &function.parameters {
        let is_passed = function.dummies().any(|it| it.name == parameter.name);
        let (setup, argument, finish) =
            if is_passed { convert(parameter, function) } else { (None, "zeroed()".into(), String::new()) };
        before.extend(setup.map(|setup| format!("let mut {}_c = {setup}; ", parameter.name)));
        arguments.push(argument);
        after += &finish;
    }
    if let Some(kind) = function
        .parameters
        .iter()
        .map(|it| it.kind)
        .filter(|it| it.ends_with("attribute") || it.contains("_function"))
        .max()
    {
        before += &format!(
            "let _language = Scope::with_language(Language::{}); ",
            if kind == "oldattribute" { "OldFortran" } else { "Fortran" }
        );
    }
    let result = function.result.map_or(String::new(), |kind| format!("-> {}", types(kind).1));
    let end = if function.has_error_code() { "store(ierror, result);" } else { "" };
    // A function with a result has nothing to do after the call.
    let (keep, stop) = if function.result.is_some() { ("", "") } else { ("let result = ", ";") };
    let mut code = format!(
        "#[inline(never)] unsafe fn f_{name}({parameters}style: Style) {result} {{ \
         {before}{keep}do_{name}({}){stop} {after}{end} }}\n",
        arguments.join(", ")
    );
    let symbols = symbols(function);
    for (symbol, style) in symbols.iter().flat_map(|(symbol, style)| synonyms(symbol).map(move |it| (it, style))) {
        let comma = if names.is_empty() { "" } else { ", " };
        code += &format!(
            "#[unsafe(no_mangle)] unsafe extern \"C\" fn {symbol}_({parameters}) {result} {{ \
             f_{name}({passed}{comma}Style::{style}) }}\n"
        );
    }
    code
}

/// What to make before the call, the C argument, and what to do after the call.
fn convert(parameter: &Parameter, function: &Function) -> (Option<String>, String, String) {
    let Parameter { name, kind, direction, length } = *parameter;
    let (given, is_input) = (format!("{name}_"), matches!(direction, Direction::In | Direction::InMutable));
    let plain = |argument: String| (None, argument, String::new());
    let kept = |setup: String| {
        (
            Some(setup),
            format!("{name}_c.pointer() as _"),
            if is_input { String::new() } else { format!("{name}_c.finish(); ") },
        )
    };
    let count = match length {
        Some("") if handle_kind(kind).is_some() => format!(
            "blocks(comm_, {}, {})",
            function.name.contains("eighbor"),
            if name == "sendtypes" { "Some(sendbuf_c.pointer())" } else { "None" }
        ),
        Some(length) if function.name.contains("spawn") => format!("at_root(root_, comm_, {length}_)"),
        Some(length) => {
            let kind = function.parameters.iter().find(|it| it.name == length).map_or("int", |it| it.kind);
            format!("load::<{}>({length}_).max(0) as usize", types(kind).1)
        }
        None => "1".into(),
    };
    match kind {
        "buffer" => {
            (Some(format!("Choice::new({given}, style, {name:?})")), format!("{name}_c.pointer()"), String::new())
        }
        "string" if is_input && (function.name.ends_with("_set_name") || function.name == "MPI_Add_error_string") => {
            kept(format!("Text::input_with_leading_blanks({given}, {name}_len)"))
        }
        "string" if is_input => kept(format!("Text::input({given}, {name}_len)")),
        "string" => kept(format!("Text::output({given}, {name}_len)")),
        "strings" if name == "argv" => {
            kept(format!("Texts::terminated({given}, {name}_len, 1, at_root(root_, comm_, 0))"))
        }
        "strings" => kept(format!("Texts::counted({given}, {name}_len, at_root(root_, comm_, count_))")),
        "stringlists" => kept(format!("Texts::lists({given}, {name}_len, at_root(root_, comm_, count_))")),
        "status" | "f08status" => plain(format!("status({given}) as _")),
        // The callbacks of a generalized request may change the program's own variable.
        _ if name == "extra_state" && function.name == "MPI_Grequest_start" => plain(format!("Pointer({given})")),
        "attribute" if is_input => plain(format!("load({given})")),
        "oldattribute" if is_input => plain(format!("Pointer(load::<i32>({given}) as usize)")),
        "oldattribute" => kept(format!("Narrow::new({given}, 1)")),
        "aint" if function.is_removed() && parameter.is_indirect() => kept(format!("Narrow::new({given}, {count})")),
        "aint" if function.is_removed() => plain(format!("load::<i32>({given}).into()")),
        "pointer" if name == "buffer_addr" => kept(format!("Detached::new({given}, style)")),
        "index" if length.is_none() => kept(format!("Index::new({given})")),
        "index" => (None, format!("{given} as _"), format!("count_from_one({given}, outcount_, result); ")),
        "int" if matches!(name, "buflen" | "pset_len") => kept(format!("Room::new({given})")),
        "int" if length == Some("") => plain(format!("integers({given}) as _")),
        _ if kind.contains("_function") => plain(format!("procedure({given})")),
        _ => match handle_kind(kind) {
            Some(it) if parameter.is_indirect() => {
                kept(format!("Handles::<kind::{}>::new({given}, {count}, {})", it.name, direction != Direction::Out))
            }
            Some(_) => plain(format!("handle({given})")),
            None if parameter.is_indirect() => plain(format!("{given} as _")),
            None => plain(format!("load({given})")),
        },
    }
}
