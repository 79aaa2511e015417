//! Writes what the crate of one ABI needs: its predefined handles, and the symbols that its constants name.

use std::collections::BTreeSet;

use crate::abi::Abi;
use crate::constants::{Constant, Value, constants};
use crate::files::write_generated;

/// The build script of an ABI's crate. It generates `symbols.rs`, and tells the linker how to make the library.
pub fn build_library(abi: Abi) {
    write_generated("symbols.rs", &symbols(abi));
    let script = write_generated("startup.ld", &linker_script());
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,{}", abi.soname());
    // The standard library registers destructors for threads, which may end after a `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-T,{}", script.display());
}

/// Puts the functions that every job runs side by side, but in `.text`: Valgrind names only those of one section.
fn linker_script() -> String {
    let mut sections = String::new();
    for name in include_str!("../tables/startup.txt").lines() {
        sections += &format!("*(.text.{name} .text.unlikely.{name})\n");
    }
    format!("SECTIONS {{ .text : {{\n{sections}*(.text .text.*) }} }} INSERT BEFORE .fini;\n")
}

fn symbols(abi: Abi) -> String {
    // Several constants may name one symbol.
    let mut definitions = BTreeSet::new();
    let mut handles = String::new();
    for constant in constants() {
        definitions.extend(definition(&constant, abi));
        if let Some(id) = constant.handle_id() {
            let raw = match constant.value(abi) {
                Value::Address(symbol) => format!("(&raw const {symbol}).cast()"),
                Value::Number(number) | Value::Variable(number) => format!("std::ptr::without_provenance({number:#x})"),
            };
            handles += &format!("    ({id:#x}, {raw}),\n");
        }
    }
    let definitions: String = definitions.into_iter().collect();
    let column = abi as usize;
    format!(
        "{definitions}const PREDEFINED: tutti_capi::Predefined = tutti_capi::Predefined::new(&[\n{handles}]);\n\
         const COLUMN: usize = {column};\n"
    )
}

/// The exported item that a constant stands for, if there is one.
fn definition(constant: &Constant, abi: Abi) -> Option<String> {
    let name = constant.name;
    match (constant.value(abi), constant.handle_kind()) {
        (Value::Number(_), _) => None,
        (Value::Variable(content), _) => Some(format!("#[unsafe(no_mangle)] static {name}: usize = {content};\n")),
        (Value::Address(symbol), Some(kind)) => Some(format!("opaque_objects!({}: {symbol});\n", kind.ompi_bytes)),
        (Value::Address(symbol), None) => {
            let role = ["DUP", "NULL_COPY", "NULL_DELETE"].into_iter().find(|role| name.contains(role))?;
            Some(format!("tutti_capi::predefined_callback!({role} {symbol});\n"))
        }
    }
}
