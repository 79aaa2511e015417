//! How whole programs start and end.

use std::env;
use std::error::Error;
use std::process::{self, Command};

type Main = fn() -> Result<(), Box<dyn Error>>;

/// Runs the present test again as the program `main`: on so many ranks, or without a launcher. It gives whether that has
/// succeeded, and all that it has printed.
fn run_program(ranks: Option<usize>, main: Main) -> (bool, String) {
    if env::var_os("IS_PROGRAM").is_some() {
        process::exit(main().inspect_err(|error| eprintln!("Error: {error}")).is_err().into());
    }
    let program = env::current_exe().unwrap();
    let mut command = Command::new(&program);
    if let Some(ranks) = ranks {
        command.env("TUTTI_BE_LAUNCHER", "1").args(["-n", &ranks.to_string()]).arg(&program);
    }
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture", "--quiet"]);
    let output = command.env("IS_PROGRAM", "1").env("PATH", "/absent").output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}

#[test]
fn an_io_error_inside_run_ends_the_job_with_its_text() {
    let body = |world: &tutti::Comm| {
        if world.rank() == 1 {
            std::fs::read("/absent")?;
        }
        world.barrier()
    };
    let job =
        || tutti::__private::run_test("api::programs::an_io_error_inside_run_ends_the_job_with_its_text", 2, body);
    let panic = std::panic::catch_unwind(job).unwrap_err();
    let text = panic.downcast_ref::<String>().unwrap();
    assert!(text.contains("rank 1") && text.contains("No such file"), "{text}");
}

#[tutti::test(2)]
fn a_panic_that_is_caught_spares_the_job(world: &tutti::Comm) -> tutti::Result {
    assert!(std::panic::catch_unwind(|| panic!("handled")).is_err());
    world.barrier()
}

#[test]
fn each_run_has_its_own_body_and_ranks() {
    let (has_succeeded, output) = run_program(None, || {
        for ranks in 1..=3 {
            let result = tutti::run(ranks, |world| {
                println!("run {ranks} on {}", world.size());
                world.barrier()?;
                if ranks == 2 { world.send(&0u8, 9) } else { Ok(()) }
            });
            assert_eq!(result.is_err(), ranks == 2);
        }
        Ok(())
    });
    let counts = ["run 1 on 1", "run 2 on 2", "run 3 on 3"].map(|line| output.matches(line).count());
    assert!(has_succeeded && counts == [1, 2, 3], "{output}");
}

#[test]
fn a_program_that_started_by_itself_spawns_with_no_mpiexec() {
    let (has_succeeded, output) = run_program(None, || {
        let mut world = tutti::init()?;
        let other = match world.take_parent() {
            Some(parent) => parent,
            None => world.spawn(&Vec::from_iter(env::args()), 2, &[])?,
        };
        println!("{} across", other.peers());
        Ok(other.disconnect()?)
    });
    assert!(has_succeeded && output.contains("2 across"), "{output}");
}

#[test]
fn a_shared_window_can_be_read_after_mpi_has_ended() {
    let (has_succeeded, output) = run_program(Some(2), || {
        let world = tutti::init()?;
        let mut table = world.shared_window::<usize>(1)?;
        table.write(|mine| mine[0] = world.rank() + 1)?;
        world.finalize()?;
        assert!(table.write(|_| ()).is_err());
        assert_eq!(table.read()?, [1, 2]);
        Ok(())
    });
    assert!(has_succeeded, "{output}");
}
