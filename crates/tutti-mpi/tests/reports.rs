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
        "check" if world.rank() == 0 => world.send(&1.5f64, 1)?,
        "check" => _ = world.recv::<u64>(0)?, // check
        "race" => race(&world)?,
        _ => {
            thread::sleep(Duration::from_millis(500 * world.rank() as u64));
            world.allreduce(&1u32, tutti::Sum)?; // profile
        }
    }
    Ok(())
}

/// Prints outcomes that timing decides.
fn race(world: &tutti::Comm) -> tutti::Result {
    let mut receives = tutti::RequestSet::new();
    for _ in 0..20 {
        receives.push(world.start_recv::<usize>(1, tutti::Any)?);
    }
    world.barrier()?;
    for step in 0..20 {
        world.send(&world.rank(), step % 2)?;
    }
    let mut outcomes = Vec::new();
    while !receives.is_empty() {
        let ended = receives.try_wait_some().into_iter().map(|(number, received)| Ok((number, received?.0)));
        outcomes.push(ended.collect::<tutti::Result<Vec<_>>>()?);
    }
    if world.rank() == 0 {
        println!("{outcomes:?}");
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
    assert_report(&mut job(&["--check"]), "check", &["has the type signature f64, but this receive u64"]);
    let record = tempfile::NamedTempFile::new().unwrap();
    let race = |flag| job(&[flag, record.path().to_str().unwrap()]).env("WAY", "race").output().unwrap();
    let recorded = race("--record");
    assert!(recorded.status.success() && !recorded.stdout.is_empty(), "{recorded:?}");
    assert_eq!(race("--replay"), recorded);
    Ok(())
}
