//! The error of a rank that leaves `main` is shown. It has no harness, whose threads would be outside MPI.

use std::env;
use std::error::Error;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    if env::var_os("IS_RANK").is_some() {
        let world = tutti::init()?;
        if world.rank() == 1 {
            std::fs::read("/absent")?;
        }
        return Ok(world.barrier()?);
    }
    let program = env::current_exe()?;
    let mut launcher = Command::new(&program);
    launcher.env("TUTTI_BE_LAUNCHER", "1").env("IS_RANK", "1").args(["--timeout", "60", "-n", "2"]).arg(&program);
    let output = launcher.output()?;
    let text = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && text.contains("No such file"), "{text}");
    Ok(())
}
