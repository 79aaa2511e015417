//! Writes the constants as Rust items, with their values in every ABI.

use crate::abi::Abi;
use crate::constants::{Constant, constants};

/// The name without its prefix, and as a valid identifier.
fn rust_name(constant: &Constant) -> String {
    let (_prefix, name) = constant.name.split_once('_').expect("every constant has a prefix");
    match name.strip_prefix('2') {
        Some(rest) => format!("TWO_{rest}"),
        None => name.into(),
    }
}

/// The content of the module `constant`.
pub(super) fn definitions() -> String {
    let mut code = String::new();
    let mut classes = String::new();
    for constant in constants() {
        let name = rust_name(&constant);
        if let (Some(kind), Some(id)) = (constant.handle_kind(), constant.handle_id()) {
            code += &format!("pub const {name}: Handle<kind::{}> = Handle::new({id:#x});\n", kind.name);
        } else if let [Some(standard), Some(mpich), Some(ompi)] = Abi::ALL.map(|abi| constant.number(abi)) {
            code += &format!("pub const {name}: Constant = Constant([{standard}, {mpich}, {ompi}]);\n");
            if name.trim_start_matches("T_").starts_with("ERR_") && name != "ERR_LASTCODE" {
                classes += &format!("    ({:?}, {name}),\n", constant.name);
            }
        }
    }
    format!("{code}pub static ERROR_CLASSES: &[(&str, Constant)] = &[\n{classes}];\n")
}

/// An array of every predefined handle, sorted by number.
pub(super) fn named_handles() -> String {
    let mut constants = constants();
    constants.sort_by_key(Constant::handle_id);
    let mut code = String::from("[\n");
    for constant in constants {
        if let Some(id) = constant.handle_id() {
            let integers = Abi::ALL.map(|abi| constant.integer(abi).unwrap_or_default());
            code += &format!("    NamedHandle {{ id: {id:#x}, name: {:?}, integers: {integers:?} }},\n", constant.name);
        }
    }
    code + "]\n"
}
