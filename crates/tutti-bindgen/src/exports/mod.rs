//! Writes the generated halves of `tutti-capi`, whose documentation gives the conventions, and of `tutti-abi`.

mod bodies;
mod c;
mod constants;
mod entry;
mod fortran;
mod rust_types;
mod symbols;
mod table;
mod vendors;

use std::path::Path;

use crate::files::write_generated;

/// The build script of `tutti-capi`. `folder` holds its module `functions`.
pub fn build_entries(folder: &Path) {
    let bodies = bodies::Bodies::scan(folder);
    let entries = [c::entries(&bodies), fortran::entries(), table::table()];
    write_generated("entries.rs", &entries.concat());
    write_generated("constants.rs", &constants::definitions());
    write_generated("named_handles.rs", &constants::named_handles());
    println!("cargo::rerun-if-changed={}", folder.display());
}

/// The build script of `tutti-abi`.
pub fn build_exports() {
    write_generated("exports.rs", &(symbols::exports() + &vendors::module_procedures()));
    println!("cargo::rerun-if-changed=build.rs");
}
