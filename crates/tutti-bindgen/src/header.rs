//! Writes `mpi.h`, in the common subset of C89 and C++.

use crate::abi::Abi;
use crate::constants::{Constant, Value, constants};
use crate::functions::{callbacks, functions};
use crate::kind::HANDLE_KINDS;

/// `mpi-ext.h`, which programs written for Open MPI include.
pub const EXTENSIONS_HEADER: &str = "\
/* Tutti declares its extensions in mpi.h. */
#ifndef TUTTI_MPI_EXT_H
#define TUTTI_MPI_EXT_H
#include \"mpi.h\"
#define MPIX_CUDA_AWARE_SUPPORT 1
#define MPIX_ROCM_AWARE_SUPPORT 0
#endif
";

const ENUMERATIONS: [&str; 2] = ["MPI_T_cb_safety", "MPI_T_source_order"];
const TOOL_HANDLES: [&str; 6] =
    ["enum", "cvar_handle", "pvar_handle", "pvar_session", "event_registration", "event_instance"];

/// The text of `mpi.h` for an ABI.
pub fn header(abi: Abi) -> String {
    let constants = constants();
    let mut definitions = String::new();
    for constant in constants.iter().filter(|constant| !ENUMERATIONS.contains(&constant.c_type)) {
        definitions += &define(constant, abi);
    }
    let enumerations = ENUMERATIONS.map(|name| enumeration(name, &constants, abi)).concat();
    let callbacks = callback_types();
    let version = env!("CARGO_PKG_VERSION");
    let name = abi.name();
    let types = types(abi);
    let plain = prototypes("");
    let profiled = prototypes("P");
    format!(
        r#"/* Tutti {version}: the C interface of MPI 5.0, for the {name} ABI. */
#ifndef TUTTI_MPI_H
#define TUTTI_MPI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

#define TUTTI_VERSION "{version}"
#define MPI_VERSION 5
#define MPI_SUBVERSION 0
{types}
{enumerations}
{callbacks}
{definitions}
extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
extern MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;

{plain}
{profiled}
#ifdef __cplusplus
}}
#endif

#endif
"#
    )
}

fn prototypes(prefix: &str) -> String {
    let mut text = String::new();
    for function in functions() {
        text += &function.declare(&format!("{prefix}{}", function.name));
        text += ";\n";
    }
    text
}

fn callback_types() -> String {
    let mut text = String::new();
    for callback in callbacks() {
        text += &format!("typedef {};\n", callback.declare(&format!("({})", callback.name)));
    }
    // Their names before MPI 2.2.
    for kind in ["Comm", "File", "Session", "Win"] {
        text += &format!("typedef MPI_{kind}_errhandler_function MPI_{kind}_errhandler_fn;\n");
    }
    text
}

/// Headers such as PETSc's refuse any other vendor or major version than they were built with, and any older release.
fn abi_version(abi: Abi) -> String {
    let macros: &[(&str, u32)] = match abi {
        Abi::Standard => return "#define MPI_ABI_VERSION 1\n#define MPI_ABI_SUBVERSION 0\n".into(),
        Abi::Mpich => &[("MPICH_NUMVERSION", 50_000_300)],
        Abi::Ompi => &[("OMPI_MAJOR_VERSION", 4), ("OMPI_MINOR_VERSION", 1), ("OMPI_RELEASE_VERSION", 99)],
    };
    let mut text =
        String::from("\n/* For libraries that check their vendor. -DTUTTI_NO_VENDOR_VERSION leaves it out. */\n");
    for (name, number) in macros {
        text +=
            &format!("#if !defined({name}) && !defined(TUTTI_NO_VENDOR_VERSION)\n#define {name} {number}\n#endif\n");
    }
    text
}

/// The types whose definitions differ between ABIs. The names of structures are those that C++ mangles into symbols.
fn types(abi: Abi) -> String {
    let version = abi_version(abi);
    let wide = if abi == Abi::Standard { "int64_t" } else { "long long" };
    let public = "int MPI_SOURCE, MPI_TAG, MPI_ERROR;";
    let status = match abi {
        Abi::Standard => format!("{{ {public} int MPI_internal[5]; }}"),
        Abi::Mpich => format!("MPI_Status {{ int count_lo, count_hi_and_cancelled; {public} }}"),
        Abi::Ompi => format!("ompi_status_public_t {{ {public} int _cancelled; size_t _ucount; }}"),
    };
    let mut text = format!(
        "{version}\ntypedef intptr_t MPI_Aint;\ntypedef {wide} MPI_Offset;\ntypedef {wide} MPI_Count;\n\
         typedef int MPI_Fint;\ntypedef struct {status} MPI_Status;\ntypedef MPI_Status MPI_F08_status;\n"
    );
    for kind in &HANDLE_KINDS {
        text += &match (abi, kind.name) {
            (Abi::Standard, name) => format!("typedef struct MPI_ABI_{name} *MPI_{name};\n"),
            (Abi::Mpich, "File") => "typedef struct ADIOI_FileD *MPI_File;\n".into(),
            (Abi::Mpich, name) => format!("typedef int MPI_{name};\n"),
            (Abi::Ompi, name) => format!("typedef struct ompi_{}_t *MPI_{name};\n", kind.ompi_struct),
        };
    }
    for name in TOOL_HANDLES {
        text += &format!("typedef struct MPI_T_{name}_t *MPI_T_{name};\n");
    }
    text
}

fn enumeration(name: &str, constants: &[Constant], abi: Abi) -> String {
    let mut members = Vec::new();
    for constant in constants.iter().filter(|constant| constant.c_type == name) {
        members.push(format!("    {} = {}", constant.name, constant.number(abi).expect("it is a number")));
    }
    format!("typedef enum {name} {{\n{}\n}} {name};\n", members.join(",\n"))
}

fn define(constant: &Constant, abi: Abi) -> String {
    let Constant { name, c_type, .. } = constant;
    let mut text = match (constant.value(abi), constant.handle_kind()) {
        (Value::Number(number), _) if *c_type == "int" => format!("#define {name} ({number})\n"),
        (Value::Number(number), Some(_)) => format!("#define {name} (({c_type}){number:#x})\n"),
        (Value::Number(number), None) => format!("#define {name} (({c_type}){number})\n"),
        (Value::Variable(_), _) => format!("extern {c_type} const {name};\n"),
        (Value::Address(symbol), Some(kind)) => {
            format!("extern struct ompi_{}_t {symbol};\n#define {name} (&{symbol})\n", kind.ompi_struct)
        }
        // One function may serve several types of callback, so it is declared as the oldest of them.
        (Value::Address(symbol @ "MPIR_Dup_fn"), None) => {
            format!("extern MPI_Copy_function {symbol};\n#define {name} (({c_type}){symbol})\n")
        }
        (Value::Address(symbol), None) => {
            format!("extern {}{symbol};\n#define {name} {symbol}\n", c_type.trim_end_matches('*'))
        }
    };
    for synonym in &constant.synonyms {
        text += &format!("#define {synonym} {name}\n");
    }
    text
}
