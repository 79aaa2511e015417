//! The Rust example that writes a file with Debian's parallel HDF5. This binary runs again as that example.

#[path = "../../../examples/hdf5.rs"]
mod example;

use std::process::Command;
use std::{env, fs};

use tutti_tests::{installed, output_of};

const IS_EXAMPLE: &str = "RUN_HDF5_EXAMPLE";

#[test]
#[ignore = "needs HDF5"]
fn the_example_writes_every_row() {
    if env::var_os(IS_EXAMPLE).is_some() {
        return example::main().unwrap();
    }
    let program = env::current_exe().unwrap();
    let mut launched = Command::new(installed("bin/mpiexec"));
    launched.args(["--timeout", "120", "-n", "3"]).arg(&program);
    let mut by_itself = Command::new(&program);
    by_itself.env("LD_LIBRARY_PATH", installed("lib"));
    for (mut job, ranks) in [(launched, 3), (by_itself, 4)] {
        let file = tempfile::NamedTempFile::new().unwrap();
        // To the test harness, the example's argument is a name that matches no test.
        job.env(IS_EXAMPLE, "1").arg(file.path()).args(["the_example_writes_every_row", "--ignored", "--nocapture"]);
        let output = output_of(&mut job);
        assert!(output.contains(&format!("{ranks} ranks wrote {ranks}000 numbers\n")), "{output}");
        let bytes = fs::read(file.path()).unwrap();
        let numbers: Vec<u8> = (0..ranks * 1000).flat_map(u64::to_ne_bytes).collect();
        assert!(bytes.starts_with(b"\x89HDF") && bytes.windows(numbers.len()).any(|part| part == numbers));
    }
}
