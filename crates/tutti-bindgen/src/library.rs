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
        sections += &format!("*(.text.{name} .text.hot.{name} .text.unlikely.{name})\n");
    }
    format!("SECTIONS {{ .text : {{\n{sections}*(.text.hot.*) *(.text .text.*) }} }} INSERT BEFORE .fini;\n")
}

fn symbols(abi: Abi) -> String {
    // Several constants may name one symbol.
    let mut definitions = BTreeSet::new();
    let mut objects = String::new();
    for constant in constants() {
        definitions.extend(definition(&constant, abi));
        if let (Some(id), Value::Address(symbol)) = (constant.handle_id(), constant.value(abi)) {
            objects += &format!("    ({id:#x}, (&raw const {symbol}).cast()),\n");
        }
    }
    if !objects.is_empty() {
        definitions.insert(format!("static OBJECTS: tutti_abi::Objects = tutti_abi::Objects::new(&[\n{objects}]);\n"));
    }
    definitions.into_iter().collect()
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
            Some(format!("tutti_abi::predefined_callback!({role} {symbol});\n"))
        }
    }
}
