//! Writes what the crate of one ABI needs: its predefined handles, and the symbols that its constants name.

use std::collections::BTreeSet;

use crate::{Abi, Constant, Value, constants, write_generated};

/// The build script of an ABI's crate. It generates `symbols.rs`, and tells the linker how to make the library.
pub fn build_library(abi: Abi) {
    let constants = constants();
    let symbols: BTreeSet<String> = constants.iter().filter_map(|constant| symbol(constant, abi)).collect();
    let handles = constants.iter().filter(|constant| constant.handle_kind().is_some());
    let handles: String = handles.filter_map(|constant| handle(constant, abi)).collect();
    let symbols: String = symbols.into_iter().collect();
    let code = format!(
        "{symbols}const PREDEFINED: tutti_capi::Predefined = tutti_capi::Predefined::new(&[\n{handles}]);\n\
         const COLUMN: usize = {};\n",
        abi as usize
    );
    write_generated("symbols.rs", &code);
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,{}", abi.soname());
    // The standard library registers destructors for threads, which may end after a `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    let startup = include_str!("../tables/startup.txt").lines();
    let sections: String = startup.map(|name| format!("*(.text.{name} .text.unlikely.{name})\n")).collect();
    // Valgrind names only the functions of one section.
    let script = format!("SECTIONS {{ .text : {{\n{sections}*(.text .text.*) }} }} INSERT BEFORE .fini;\n");
    write_generated("startup.ld", &script);
    println!("cargo::rustc-link-arg-cdylib=-Wl,-T,{}/startup.ld", std::env::var("OUT_DIR").expect("Cargo sets it"));
}

fn handle(constant: &Constant, abi: Abi) -> Option<String> {
    let raw = match constant.value(abi) {
        Value::Address(symbol) => format!("(&raw const {symbol}).cast()"),
        Value::Number(number) | Value::Variable(number) => format!("std::ptr::without_provenance({number:#x})"),
    };
    Some(format!("    ({:#x}, {raw}),\n", constant.number(Abi::Standard)?))
}

fn symbol(constant: &Constant, abi: Abi) -> Option<String> {
    let name = constant.name;
    Some(match (constant.value(abi), constant.handle_kind()) {
        (Value::Number(_), _) => return None,
        (Value::Variable(content), _) => format!("#[unsafe(no_mangle)] static {name}: usize = {content};\n"),
        (Value::Address(symbol), Some(kind)) => format!("opaque_objects!({}: {symbol});\n", kind.ompi_bytes),
        (Value::Address(symbol), None) => {
            let role = ["DUP", "NULL_COPY", "NULL_DELETE"].into_iter().find(|role| name.contains(role))?;
            format!("tutti_capi::predefined_callback!({role} {symbol});\n")
        }
    })
}
