//! Writes the functions of a library, which lead to the runtime's entries. `tutti-abi/src/exports.rs` describes them.

use super::entry::{Entry, entries};
use super::vendors::synonyms;
use crate::fortran::Style;

/// Symbols that share a direct address.
struct Group {
    names: Vec<String>,
    /// What is passed between the program's arguments and the ABI.
    style: String,
}

pub(super) fn exports() -> String {
    let mut code = String::new();
    let mut visits = String::new();
    for (number, entry) in entries().iter().enumerate() {
        code += &route(entry, number);
        let signature = entry.signature("");
        for Group { names, style } in groups(entry) {
            let call = entry.name() + &entry.arguments(&style);
            for name in &names {
                code += &format!("#[unsafe(no_mangle)] unsafe extern \"C\" fn {name}{signature} {{ {call} }}\n");
            }
            let direct = format!("direct_{}", names[0]);
            let call = host_call(entry, number, &format!("{style}own_abi()"));
            code += &format!("unsafe extern \"C\" fn {direct}{signature} {{ {call} }}\n");
            let names = names.join(" ");
            visits += &format!("    visit(state, c\"{names}\".as_ptr(), {number}, Address({direct} as *const ()));\n");
        }
    }
    format!(
        "{code}pub(crate) unsafe extern \"C\" fn list_functions(visit: Visitor, state: *mut c_void) {{\n{visits}}}\n"
    )
}

fn groups(entry: &Entry) -> Vec<Group> {
    let name = &entry.function.name;
    if !entry.is_fortran {
        return vec![Group { names: vec![name.clone(), format!("P{name}")], style: String::new() }];
    }
    let mut groups = Vec::new();
    for style in [Style::Classic, Style::Modern, Style::Descriptors] {
        let specifics = entry.function.symbols().into_iter().filter(|symbol| symbol.style == style);
        let mut names: Vec<String> =
            specifics.flat_map(|symbol| synonyms(&symbol.name)).map(|name| name + "_").collect();
        if style == Style::Classic {
            let shifted = names.extract_if(.., |name| name.starts_with("pmpi")).collect();
            groups.push(Group { names: shifted, style: "Style::ClassicUnprofiled, ".into() });
        }
        groups.push(Group { names, style: format!("Style::{style:?}, ") });
    }
    groups.retain(|group| !group.names.is_empty());
    groups
}

/// The function that the symbols jump to, and the one that it leaves a shared process to.
fn route(entry: &Entry, number: usize) -> String {
    let name = entry.name();
    let style = if entry.is_fortran { "style, " } else { "" };
    let signature = entry.signature(if entry.is_fortran { "style: Style" } else { "" });
    let own = entry.inlined_name().unwrap_or(entry.name()) + &entry.arguments(&format!("{style}own_abi()"));
    let forward = format!("forward_{name}");
    format!(
        "#[inline(never)] pub unsafe extern \"C\" fn {name}{signature} {{ \
         if is_alone() {{ entries::{own} }} else {{ {forward}{} }} }}\n\
         #[cold] #[inline(never)] unsafe extern \"C\" fn {forward}{signature} {{ let abi = abi_of_caller({number}); {} }}\n",
        entry.arguments(style),
        host_call(entry, number, &format!("{style}abi")),
    )
}

fn host_call(entry: &Entry, number: usize, more: &str) -> String {
    format!("entry::<unsafe extern \"C\" fn{}>({number}){}", entry.full_signature(), entry.arguments(more))
}
