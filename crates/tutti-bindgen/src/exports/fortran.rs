//! Writes the entries that Fortran programs call. Each converts its arguments, and calls the body of the C function.

use super::entry::Entry;
use crate::fortran::routines;
use crate::functions::{Direction, Function, Parameter};
use crate::kind::Kind;

/// The code for one parameter.
#[derive(Default)]
struct Conversion {
    before: String,
    /// The expression for the C argument.
    argument: String,
    after: String,
}

pub(super) fn entries() -> String {
    routines().iter().map(entry).collect()
}

fn entry(function: &Function) -> String {
    let entry = Entry::for_fortran(function.clone());
    let body = body(function);
    format!("#[inline(never)] pub unsafe extern \"C\" fn {}{} {{ {body} }}\n", entry.name(), entry.full_signature())
}

fn body(function: &Function) -> String {
    let mut before = String::new();
    let mut arguments = Vec::new();
    let mut after = String::new();
    for parameter in &function.parameters {
        if function.dummies().iter().any(|dummy| dummy.name == parameter.name) {
            let conversion = convert(parameter, function);
            before += &conversion.before;
            arguments.push(conversion.argument);
            after += &conversion.after;
        } else {
            arguments.push("zeroed()".into());
        }
    }
    if let Some(language) = language(function) {
        before += &format!("let _language = Scope::with_language(Language::{language}); ");
    }
    let call = call(function, &arguments);
    if function.result.is_some() {
        return before + &call;
    }
    if function.has_error_code() {
        after += "store(ierror, result);";
    }
    format!("{before}let result = {call}; {after}")
}

/// The expression that calls the C function, or a profiler's version of it.
fn call(function: &Function, arguments: &[String]) -> String {
    let name = &function.name;
    let arguments: String = arguments.iter().map(|argument| format!("{argument}, ")).collect();
    let direct = format!("do_{name}({arguments}abi)");
    // Only `mpi_f08` has the large forms. And a profiler's own attributes and callbacks must not be taken for Fortran's.
    if function.is_large() || language(function).is_some() {
        return direct;
    }
    let signature = Entry::for_c(function.clone()).signature("");
    format!(
        "{{ static WRAPPER: Wrapper = Wrapper::new(); \
         match WRAPPER.get::<unsafe extern \"C\" fn{signature}>({name:?}, style, abi) {{ \
         Some(wrapper) => wrapper({arguments}), None => {direct} }} }}"
    )
}

/// Whose conventions its attributes and callbacks follow, if it has any.
fn language(function: &Function) -> Option<&'static str> {
    let mut kinds = function.parameters.iter().map(|parameter| parameter.kind);
    if kinds.clone().any(|kind| kind == Kind::OldAttribute) {
        Some("OldFortran")
    } else if kinds.any(|kind| matches!(kind, Kind::Attribute | Kind::Callback(_))) {
        Some("Fortran")
    } else {
        None
    }
}

fn convert(parameter: &Parameter, function: &Function) -> Conversion {
    let name = parameter.name;
    let given = parameter.variable();
    let is_input = parameter.is_input();
    let directly = |argument: String| Conversion { argument, ..Conversion::default() };
    // The C function gets a pointer into a value that lasts for the call, and that then stores any result.
    let through = |value: String| Conversion {
        before: format!("let mut {name}_c = {value}; "),
        argument: format!("{name}_c.pointer() as _"),
        after: if is_input { String::new() } else { format!("{name}_c.finish(); ") },
    };
    let count = || element_count(parameter, function);
    match parameter.kind {
        Kind::Buffer => Conversion {
            before: format!("let {name}_c = Choice::new({given}, style, {name:?}, abi); "),
            argument: format!("{name}_c.pointer()"),
            after: String::new(),
        },
        Kind::String if !is_input => through(format!("Text::output({given}, {name}_len)")),
        Kind::String if function.name.ends_with("_set_name") || function.name == "MPI_Add_error_string" => {
            through(format!("Text::input_with_leading_blanks({given}, {name}_len)"))
        }
        Kind::String => through(format!("Text::input({given}, {name}_len)")),
        Kind::Strings if name == "argv" => {
            through(format!("Texts::arguments({given}, {name}_len, is_root(root_, comm_, abi), abi)"))
        }
        Kind::Strings => {
            through(format!("Texts::counted({given}, {name}_len, count_at_root(root_, comm_, count_, abi))"))
        }
        Kind::StringLists => {
            through(format!("TextLists::new({given}, {name}_len, count_at_root(root_, comm_, count_, abi), abi)"))
        }
        Kind::Status | Kind::F08Status => directly(format!("status({given}, abi) as _")),
        // The callbacks of a generalized request may change the program's own variable.
        Kind::Attribute if function.name == "MPI_Grequest_start" => directly(format!("Pointer({given})")),
        Kind::OldAttribute if is_input => directly(format!("Pointer(load::<i32>({given}) as usize)")),
        Kind::OldAttribute => through(format!("NarrowAddresses::new({given}, 1)")),
        Kind::Aint if function.is_removed() && parameter.is_indirect() => {
            through(format!("NarrowAddresses::new({given}, {})", count()))
        }
        Kind::Aint if function.is_removed() => directly(format!("load::<i32>({given}).into()")),
        Kind::Pointer if name == "buffer_addr" => through(format!("DetachedBuffer::new({given}, style, abi)")),
        Kind::Index if parameter.length.is_none() => through(format!("Index::new({given}, abi)")),
        Kind::Index => Conversion {
            after: format!("count_from_one({given}, outcount_, result, abi); "),
            ..directly(format!("{given} as _"))
        },
        Kind::Int if name == "buflen" || name == "pset_len" => through(format!("TextCapacity::new({given})")),
        Kind::Int if parameter.length == Some("") => directly(format!("integers({given}, abi) as _")),
        Kind::Callback(_) => directly(format!("procedure({given}, abi)")),
        Kind::Handle(handle) if parameter.is_indirect() => {
            let is_read = parameter.direction != Direction::Out;
            through(format!("Handles::<kind::{}>::new({given}, {}, {is_read}, abi)", handle.name, count()))
        }
        Kind::Handle(_) => directly(format!("handle({given}, abi)")),
        _ if parameter.is_indirect() => directly(format!("{given} as _")),
        _ => directly(format!("load({given})")),
    }
}

/// The expression for how many elements must be converted.
fn element_count(parameter: &Parameter, function: &Function) -> String {
    let Some(length) = parameter.length else { return "1".into() };
    let has_neighbors = function.name.to_lowercase().contains("neighbor");
    match parameter.name {
        "sendtypes" => format!("send_type_count(comm_, {has_neighbors}, sendbuf_c.pointer(), abi)"),
        "recvtypes" => format!("receive_type_count(comm_, {has_neighbors}, abi)"),
        "array_of_info" => format!("count_at_root(root_, comm_, {length}_, abi)"),
        _ => {
            let counter = function.parameter(length).unwrap_or_else(|| panic!("{} has no `{length}`", function.name));
            format!("load::<{}>({length}_).max(0) as usize", counter.kind.rust_type())
        }
    }
}
