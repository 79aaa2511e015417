//! The installed headers and libraries, against the vendors' own headers.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use tutti_bindgen::{Abi, Value, constants, functions};
use tutti_tests::{Program, mpicc, output_of, source};

fn vendor_header(abi: Abi) -> PathBuf {
    static PEERS: LazyLock<PathBuf> = LazyLock::new(|| {
        output_of(Command::new(source("../../scripts/peers")).args(["mpich", "openmpi"])).trim().into()
    });
    PEERS.join(["mpich/include/mpi_abi.h", "mpich/include/mpi.h", "openmpi/include/mpi.h"][abi as usize])
}

/// Builds `text` after a header, against Tutti's library, and gives what it prints.
fn run(abi: Abi, header: &str, text: &str) -> String {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    fs::write(&file, format!("#include <stddef.h>\n#include <stdio.h>\n#include {header}\n{text}")).unwrap();
    let mut compiler = mpicc(abi);
    compiler.arg("-idirafter").arg(vendor_header(abi).parent().unwrap());
    compiler.args(["-w", "-fPIC", "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0", "-Wl,-z,now"]);
    output_of(&mut Program::build_with(&mut compiler, file.path()).mpiexec(1, &[]))
}

/// The functions that a header declares, as the compiler sees it.
fn declared_functions(abi: Abi) -> BTreeSet<String> {
    let header = vendor_header(abi);
    let text = output_of(Command::new("cc").args(["-E", "-P", "-I"]).args([header.parent().unwrap(), &header]));
    let declarations = text.split(';').filter(|declaration| !declaration.contains("typedef"));
    let names = declarations.filter_map(|declaration| declaration.split_once('(')?.0.split_whitespace().last());
    names.filter(|name| name.starts_with("MPI_")).map(String::from).collect()
}

#[test]
#[ignore = "needs the vendors' headers"]
fn every_library_exports_each_function_of_the_standard_with_its_twin() {
    let standard = declared_functions(Abi::Standard);
    assert!(standard.len() > 650, "the header has only {} functions", standard.len());
    for abi in Abi::ALL {
        let mut names = Vec::new();
        for name in standard.union(&declared_functions(abi)) {
            names.extend([name.clone(), format!("P{name}")]);
        }
        let declarations: String = names.iter().map(|name| format!("void {name}(void);\n")).collect();
        let text = format!("{declarations}void (*all[])(void) = {{{}}};\nint main(void) {{}}", names.join(", "));
        run(abi, "<stdlib.h>", &text);
    }
}

#[test]
#[ignore = "needs the vendors' headers"]
fn prototypes_agree_with_the_standard_header() {
    let standard = declared_functions(Abi::Standard);
    let ours = functions().into_iter().filter(|function| standard.contains(&function.name));
    let again: String = ours.map(|function| function.declare(&function.name) + ";\n").collect();
    run(Abi::Standard, &format!("{:?}", vendor_header(Abi::Standard)), &format!("{again}int main(void) {{}}"));
}

#[test]
#[ignore = "needs the vendors' headers"]
fn constants_and_layouts_are_the_vendors() {
    for abi in Abi::ALL {
        let mut values = vec!["sizeof(MPI_Status)".to_string()];
        values.extend(["SOURCE", "TAG", "ERROR"].map(|field| format!("offsetof(MPI_Status, MPI_{field})")));
        values.extend(["Aint", "Count", "Offset", "Comm", "File"].map(|name| format!("sizeof(MPI_{name})")));
        let mut declarations = String::new();
        for constant in constants().iter().filter(|constant| constant.is_official(abi)) {
            values.extend(constant.names().map(|name| match constant.value(abi) {
                Value::Address(symbol) => {
                    declarations += &format!("extern char at_{name} __asm__(\"{symbol}\");\n");
                    format!("(char *){name} - &at_{name}")
                }
                Value::Number(_) | Value::Variable(_) => name.to_string(),
            }));
        }
        let prints: String =
            values.iter().map(|value| format!("printf(\"%s %ld\\n\", {value:?}, (long)({value}));\n")).collect();
        let text = format!("{declarations}int main(void) {{\n{prints}}}");
        let mut headers = format!("{:?}", vendor_header(abi));
        if abi == Abi::Ompi {
            headers += &format!("\n#include {:?}", vendor_header(abi).with_file_name("mpi-ext.h"));
        }
        let theirs = run(abi, &headers, &text);
        let ours = run(abi, "<mpi.h>", &text);
        assert_eq!(theirs.lines().count(), values.len());
        let differences: Vec<_> = theirs.lines().zip(ours.lines()).filter(|(theirs, ours)| theirs != ours).collect();
        assert!(differences.is_empty(), "the vendor's and ours, for {abi:?}: {differences:?}");
    }
}
