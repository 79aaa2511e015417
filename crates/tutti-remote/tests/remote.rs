//! Remote functions, with real worker processes.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use tutti::{Comm, Result};
use tutti_remote::{Context, Function, Graph, Handle, LOCAL, Registry};

const ADD: Function<(i64, i64), i64> = Function::new("add", |(a, b)| a.checked_add(b).ok_or("overflow".into()));
const SUM: Function<Vec<i64>, i64> = Function::new("sum", |all| Ok(all.iter().sum()));
const LENGTH: Function<String, usize> = Function::new("length", |text| Ok(text.len()));
const PID: Function<u64, u32> = Function::new("pid", |pause| {
    std::thread::sleep(Duration::from_millis(pause));
    Ok(std::process::id())
});
const PANIC: Function<(), ()> = Function::new("panic", |()| panic!("on purpose"));
const EXIT: Function<(), i64> = Function::new("exit", |()| std::process::exit(3));

fn registry() -> Registry {
    Registry::new().with(ADD).with(SUM).with(LENGTH).with(PID).with(PANIC).with(EXIT)
}

fn drive(world: &Comm, body: impl FnOnce(Context) -> Result) -> Result {
    Context::over(world, registry())?.map_or(Ok(()), body)
}

fn message<T>(result: Result<T>) -> String {
    result.err().expect("it should have failed").message().into()
}

#[tutti::test(2)]
fn data_is_computed_on_where_it_was_sent(world: &Comm) -> Result {
    drive(world, |context| {
        let numbers = context.put(1, &vec![1, 2, 3])?;
        assert_eq!((context.call(1, SUM, &numbers)?, context.start(1, SUM, &numbers)?.get()?), (6, 6));
        assert_ne!(context.call(1, PID, &0)?, std::process::id());
        Ok(())
    })
}

#[tutti::test(4)]
fn inputs_find_their_way_and_leave_a_copy(world: &Comm) -> Result {
    drive(world, |context| {
        let a = context.put(1, &2)?;
        let b = context.put(2, &5)?;
        for place in [LOCAL, 3] {
            assert!(!a.is_at(place));
            assert_eq!((context.call(place, ADD, (&a, &b))?, context.start(place, ADD, (&a, &b))?.get()?), (7, 7));
            assert!(a.is_at(place) && a.get()? == 2);
        }
        Ok(())
    })
}

#[tutti::test(3)]
fn a_call_waits_for_an_input_behind_fifty_transfers(world: &Comm) -> Result {
    drive(world, |context| {
        let mut total = context.put(1, &0)?;
        for step in 1..=50 {
            context.start(2, LENGTH, &context.put(1, &"x".repeat(100_000))?)?;
            total = context.start(1 + step % 2, ADD, (&total, &(step as i64)))?;
        }
        assert_eq!(context.call(2, ADD, (&total, &total))?, 2550);
        context.wait()
    })
}

#[tutti::test(4)]
fn a_packed_handle_is_one_argument(world: &Comm) -> Result {
    drive(world, |context| {
        let packed = Handle::pack(&[context.put(1, &1)?, context.put(2, &20)?, context.put(3, &300)?]);
        assert_eq!((packed.homes(), packed.get()?), (vec![1, 2, 3], vec![1, 20, 300]));
        let (mut graph, all) = Graph::new();
        let sum = graph.call(2, SUM, all);
        let program = context.prepare(graph, sum)?;
        assert_eq!((program.start(LOCAL, &packed)?.get()?, program.start(3, &packed)?.get()?), (321, 321));
        Ok(())
    })
}

fn spread() -> (Graph<i64>, tutti_remote::Wire<i64>) {
    let (mut graph, x) = Graph::new();
    let two = graph.call(1, ADD, (x, x));
    let three = graph.call(2, ADD, (two, x));
    let five = graph.call(3, ADD, (two, three));
    (graph, five)
}

#[tutti::test(4)]
fn a_graph_is_prepared_once_and_runs_from_anywhere(world: &Comm) -> Result {
    static PASSES: AtomicUsize = AtomicUsize::new(0);
    drive(world, |context| {
        let (mut graph, five) = spread();
        graph.optimise(|steps| {
            steps[2].place = 1 + PASSES.fetch_add(1, SeqCst);
            Ok(())
        });
        let program = context.prepare(graph, five)?;
        let runs = (0..40).map(|run| program.start(run % 4, &(run as i64))).collect::<Result<Vec<_>>>()?;
        drop(program);
        assert_eq!(Handle::pack(&runs).get()?, Vec::from_iter((0..40).map(|run| 5 * run)));
        assert_eq!(runs[0].homes(), [1]);
        Ok(())
    })?;
    assert_eq!(world.allreduce(&PASSES.load(SeqCst), tutti::Sum)?, 1);
    Ok(())
}

#[tutti::test(4)]
fn a_worker_that_cannot_prepare_is_named(world: &Comm) -> Result {
    let Some(context) = Context::over(world, if world.rank() == 2 { Registry::new() } else { registry() })? else {
        return Ok(());
    };
    let (graph, five) = spread();
    assert_eq!(message(context.prepare(graph, five)), "on worker 2, no function \"add\" is registered");
    Ok(())
}

#[tutti::test(3)]
fn errors_and_panics_reach_the_caller(world: &Comm) -> Result {
    drive(world, |context| {
        let bad = context.start(1, ADD, (&i64::MAX, &1))?;
        assert_eq!(message(context.wait()), "on worker 1, add failed: overflow");
        context.wait()?;
        assert_eq!(message(context.call(2, ADD, (&bad, &1))), "on worker 1, add failed: overflow");
        assert_eq!(message(context.call(2, PANIC, ())), "on worker 2, panic panicked: on purpose");
        assert!(message(context.map(ADD, &[(1, 1), (i64::MAX, 1), (2, 2)])).contains("overflow"));
        assert!(message(context.call(3, PID, &0)).contains("no rank 3"));
        Ok(())
    })
}

#[tutti::test(3)]
fn map_uses_every_worker(world: &Comm) -> Result {
    drive(world, |context| {
        let pids = std::collections::HashSet::<u32>::from_iter(context.map(PID, &[1; 6])?);
        assert_eq!(pids.len(), 2);
        Ok(())
    })
}

/// The words that run one test of this file alone.
fn command(test: &str) -> [String; 4] {
    [std::env::current_exe().unwrap().to_str().unwrap(), test, "--exact", "--quiet"].map(Into::into)
}

#[test]
fn the_death_of_a_worker_reaches_the_caller() {
    if std::env::var_os("TUTTI_MPI_FT_ENABLE").is_none() {
        let [program, words @ ..] = command("the_death_of_a_worker_reaches_the_caller");
        let output = std::process::Command::new(program).args(words).env("TUTTI_MPI_FT_ENABLE", "1").output().unwrap();
        return assert!(String::from_utf8_lossy(&output.stdout).contains("the driver went on"), "{output:?}");
    }
    let body = |context: Context| {
        let lost = context.start(1, EXIT, ())?;
        assert_eq!(message(context.call(2, ADD, (&lost, &1))), "worker 1 has died");
        assert_eq!(message(lost.get()), "worker 1 has died");
        assert_eq!(context.map(ADD, &[(1, 1); 4])?, [2; 4]);
        assert_eq!(message(context.map(ADD, [(&lost, &1)])), "worker 1 has died");
        assert_eq!(context.call(2, ADD, (&1, &1))?, 2);
        drop(context);
        std::io::Write::write_all(&mut std::io::stdout(), b"the driver went on\n").unwrap();
        Ok(())
    };
    tutti::run(3, |world| drive(world, body)).unwrap();
}

/// Threads, descriptors, and the processes that the launcher has started.
fn resources() -> [usize; 3] {
    let [threads, descriptors] =
        ["task", "fd"].map(|folder| std::fs::read_dir(format!("/proc/self/{folder}")).unwrap().count());
    let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", std::os::unix::process::parent_id()));
    [threads, descriptors, children.unwrap().split_whitespace().count()]
}

#[test]
fn a_thousand_contexts_leave_nothing_even_with_calls_in_flight() {
    if std::env::var_os("IS_WORKER").is_some() {
        let mut world = tutti::init().unwrap();
        return tutti_remote::serve(world.take_parent().unwrap(), registry().threads(256)).unwrap();
    }
    let worker = command("a_thousand_contexts_leave_nothing_even_with_calls_in_flight");
    let large = "x".repeat(1 << 20);
    let body = |world: &Comm| {
        let mut first = None;
        for round in 1..=1000 {
            // Whatever a round leaves stays, so most need not wait for the count.
            let is_full = round == 1 || round % 10 == 0;
            let workers = if is_full { 2 } else { 1 };
            let context = Context::spawn(world, &worker, workers, &[("env", "IS_WORKER=1")], registry().threads(256))?;
            let mut handles = Vec::new();
            for place in (0..3).cycle().take(if is_full { 9 } else { 0 }) {
                handles.push(context.start(place, LENGTH, &context.put((place + 1) % 3, &large)?)?);
            }
            assert_eq!(context.call(1 + round / 10 % workers, ADD, (&1, &2))?, 3);
            drop(context);
            assert!(handles.iter().all(|handle| handle.get().is_err()));
            if !is_full {
                continue;
            }
            // A worker takes a moment to exit. Its connection is closed by the first MPI call after that.
            let is_back = |_| {
                std::thread::sleep(Duration::from_micros(if first.is_some() { 500 } else { 300_000 }));
                for _ in 0..200 {
                    assert_eq!(world.try_probe(tutti::Any).unwrap(), None);
                }
                *first.get_or_insert_with(resources) == resources()
            };
            assert!((0..5000).any(is_back), "round {round}: {:?}, but {first:?} at first", resources());
        }
        Ok(())
    };
    tutti::__private::run_test("remote::a_thousand_contexts_leave_nothing_even_with_calls_in_flight", 1, body);
}
