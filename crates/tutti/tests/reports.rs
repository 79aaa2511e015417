//! Reports on a Rust program name its own lines. It has no harness, whose threads would be outside MPI.

use std::process::Command;
use std::time::Duration;
use std::{env, ptr, thread};

fn rank(way: &str) -> tutti::Result {
    let world = tutti::init()?;
    match way {
        "deadlock" => _ = world.recv::<u8>(1 - world.rank())?, // deadlock
        // SAFETY: none; the fault is what is tested.
        "crash" => unsafe { ptr::dangling_mut::<u64>().write_volatile(1) }, // crash
        "abort" => std::process::abort(),                                   // abort
        _ => {
            thread::sleep(Duration::from_millis(500 * world.rank() as u64));
            world.allreduce(&1u32, tutti::Sum)?; // profile
        }
    }
    Ok(())
}

#[track_caller]
fn assert_report(command: &mut Command, way: &str, parts: &[&str]) {
    let output = command.env("WAY", way).output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr);
    let index = include_str!("reports.rs").lines().position(|line| line.ends_with(&format!("// {way}"))).unwrap();
    let place = format!("reports.rs:{}", index + 1);
    assert!(text.contains(&place) && parts.iter().all(|part| text.contains(part)), "{way}: {text}");
}

fn main() -> tutti::Result {
    if let Ok(way) = env::var("WAY") {
        return rank(&way);
    }
    let program = env::current_exe().unwrap();
    let job = |flags: &[&str]| {
        let mut launcher = Command::new(&program);
        launcher.env("TUTTI_BE_LAUNCHER", "1").args(["--timeout", "60", "-n", "2"]).args(flags).arg(&program);
        launcher
    };
    assert_report(&mut job(&[]), "deadlock", &["rank 0: waits in Comm::recv from rank 1"]);
    assert_report(&mut job(&[]), "crash", &["died of SIGSEGV"]);
    assert_report(&mut job(&[]), "abort", &["died of SIGABRT"]);
    assert_report(&mut job(&["--profile"]), "profile", &["rank 1 came late", "Comm::allreduce in reports::rank"]);
    assert_report(Command::new(&program).env("TUTTI_MPI_PROFILE", "1"), "profile", &["tutti: profile of 1 rank"]);
    Ok(())
}
