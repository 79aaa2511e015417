//! Writes the generated half of `tutti-capi`, whose documentation gives the conventions.

mod bodies;
mod c;
mod constants;
mod fortran;
mod rust_types;
mod vendors;

use std::path::Path;

use crate::files::write_generated;

/// The build script of `tutti-capi`. `folder` holds its module `functions`.
pub fn build_exports(folder: &Path) {
    let bodies = bodies::Bodies::scan(folder);
    let exports = [c::exports(&bodies), fortran::entries(), vendors::module_procedures()];
    write_generated("exports.rs", &exports.concat());
    write_generated("constants.rs", &constants::definitions());
    write_generated("named_handles.rs", &constants::named_handles());
    println!("cargo::rerun-if-changed={}", folder.display());
}
