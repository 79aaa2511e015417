//! Maps, residents, state, further calls, calls on all workers, and handles that wait.

use std::pin::pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Poll, Wake};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tutti::{Class, Comm, Result, Sum};
use tutti_remote::{Context, Function, Graph, Handle, LOCAL, Registry, Resident, Worker};

const SQUARE: Function<u64, u64> = Function::new("square", |number| Ok(number * number));
/// It runs until it is cancelled.
const HANG: Function<(), u64> = Function::with_worker("hang", |worker, ()| {
    wait_until(|| worker.is_cancelled());
    Ok(0)
});
const EXIT: Function<(), u64> = Function::new("exit", |()| std::process::exit(3));

/// Runs `body` as the driver, with one thread at each worker.
fn drive(world: &Comm, registry: Registry, body: impl FnOnce(Context) -> Result) -> Result {
    Context::over(world, registry.with(SQUARE).with(HANG).with(EXIT).threads(1))?.map_or(Ok(()), body)
}

fn wait_until(condition: impl Fn() -> bool) {
    while !condition() {
        thread::sleep(Duration::from_millis(1));
    }
}

fn message<T>(result: Result<T>) -> String {
    result.err().expect("it should have failed").message().into()
}

/// Under `--with-ft`, a job whose driver has died or failed may still succeed. So this checks that it has come to its end.
fn with_deaths(ranks: usize, registry: fn() -> Registry, body: fn(Context) -> Result) {
    if std::env::var_os("TUTTI_MPI_FT_ENABLE").is_some() {
        let announce = |context| body(context).map(|()| println!("the driver went on"));
        return tutti::run(ranks, |world| drive(world, registry(), announce)).unwrap();
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args([thread::current().name().unwrap(), "--exact", "--nocapture"]);
    let output = command.env("TUTTI_MPI_FT_ENABLE", "1").output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(stdout.contains("the driver went on"), "{stdout}{stderr}");
}

#[tutti::test(3)]
fn a_map_keeps_the_order_and_reports_progress(world: &Comm) -> Result {
    drive(world, Registry::new(), |context| {
        let numbers = Vec::from_iter(0..20_000);
        let mut counts = Vec::new();
        let squares = context.map_with_progress(SQUARE, &numbers, |done| counts.push(done))?;
        assert!(squares.into_iter().eq(numbers.iter().map(|number| number * number)));
        assert!(counts.is_sorted() && counts[0] == 1 && counts.last() == Some(&20_000), "{counts:?}");
        assert!(counts.len() < 10_000, "short calls travel in batches");
        assert_eq!(context.map(SQUARE, &numbers[..0])?, []);
        Ok(())
    })
}

#[tutti::test(3)]
fn a_busy_worker_keeps_no_items_from_a_free_one(world: &Comm) -> Result {
    const PLACE: Function<u64, usize> = Function::with_worker("place", |worker, pause| {
        thread::sleep(Duration::from_millis(pause));
        Ok(worker.place())
    });
    drive(world, Registry::new().with(PLACE), |context| {
        let busy = context.start(1, HANG, ())?;
        let places = context.map_with_progress(PLACE, &[0; 100], |done| {
            if done == 99 {
                busy.cancel();
            }
        })?;
        assert_eq!(places.iter().filter(|place| **place == 1).count(), 1);
        // The slow items come when batches have grown, and each is handed back once one before it has run.
        let mut counts = Vec::new();
        context.map_with_progress(PLACE, &[&[0; 500][..], &[2; 20]].concat(), |done| counts.push(done))?;
        assert!(counts.len() >= 20, "{counts:?}");
        Ok(())
    })
}

#[test]
fn a_map_goes_on_with_the_survivors() {
    /// Worker 1 dies of its tenth item, and any worker of the item 666.
    const FRAGILE: Function<u64, u64> = Function::with_worker("fragile", |worker, number| {
        if number == 666 || (worker.place() == 1 && worker.state::<AtomicUsize>()?.fetch_add(1, SeqCst) == 9) {
            std::process::exit(3);
        }
        Ok(number + 1)
    });
    with_deaths(
        6,
        || Registry::new().with(FRAGILE).state(AtomicUsize::new(0)),
        |context| {
            while context.living_workers().contains(&1) {
                assert_eq!(context.map(FRAGILE, &Vec::from_iter(0..600))?, Vec::from_iter(1..=600));
            }
            assert!(
                message(context.map(FRAGILE, &[1, 666, 2])).starts_with("item 1 has been at 3 workers when they died")
            );
            assert_eq!((context.living_workers().len(), context.map(SQUARE, &[2, 3])?), (1, vec![4, 9]));
            assert_eq!(message(context.map(FRAGILE, &[666])), "all workers have died");
            Ok(())
        },
    );
}

static DECODINGS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<u64>")]
struct Shard(Vec<u64>);

impl From<Vec<u64>> for Shard {
    fn from(numbers: Vec<u64>) -> Shard {
        DECODINGS.fetch_add(1, SeqCst);
        Shard(numbers)
    }
}

#[tutti::test(3)]
fn a_resident_is_decoded_once_at_each_place(world: &Comm) -> Result {
    const PICK: Function<(Resident<Shard>, usize), u64> = Function::new("pick", |(shard, at)| Ok(shard.0[at]));
    const COUNT: Function<(), usize> = Function::new("count", |()| Ok(DECODINGS.load(SeqCst)));
    const PUSH: Function<Resident<Mutex<Vec<u8>>>, ()> = Function::new("push", |list| {
        list.lock().unwrap().push(7);
        Ok(())
    });
    const LEN: Function<Resident<Vec<u64>>, usize> = Function::new("len", |list| Ok(list.len()));
    drive(world, Registry::new().with(PICK).with(COUNT).with(PUSH).with(LEN), |context| {
        let indices = Vec::from_iter(0..2000);
        let data = Shard(Vec::from_iter(0..2000));
        let shard = context.put(1, &data)?;
        assert_eq!(context.call(1, PICK, (&shard, &5))?, 5);
        assert_eq!(context.map(PICK, indices.iter().map(|at| (&shard, at)))?, data.0);
        assert_eq!((context.call(1, COUNT, ())?, context.call(2, COUNT, ())?, shard.get()?), (1, 1, data));

        let list = context.put(2, &Mutex::new(vec![1]))?;
        context.call(2, PUSH, &list)?;
        assert_eq!(list.get()?.into_inner().unwrap(), [1, 7]);
        assert!(message(context.call(1, LEN, &Handle::pack(&[context.put(1, &1)?]))).contains("packed handle"));
        Ok(())
    })
}

#[tutti::test(3)]
fn each_worker_has_its_own_state_until_the_end(world: &Comm) -> Result {
    const NEXT: Function<(), usize> =
        Function::with_worker("next", |worker, ()| Ok(worker.state::<Arc<AtomicUsize>>()?.fetch_add(1, SeqCst)));
    const ABSENT: Function<(), u8> = Function::with_worker("absent", |worker, ()| worker.state().copied());
    let counter = Arc::new(AtomicUsize::new(10 * world.rank()));
    drive(world, Registry::new().with(NEXT).with(ABSENT).state(counter.clone()), |context| {
        assert_eq!([context.call(1, NEXT, ())?, context.call(2, NEXT, ())?, context.call(1, NEXT, ())?], [10, 20, 11]);
        assert_eq!(
            message(context.call(1, ABSENT, ())),
            "on worker 1, absent failed: no state of the type u8 is registered"
        );
        Ok(())
    })?;
    assert_eq!(Arc::into_inner(counter).unwrap().into_inner(), [0, 12, 21][world.rank()]);
    Ok(())
}

const FIBONACCI: Function<u64, u64> = Function::with_worker("fibonacci", fibonacci);

fn fibonacci(worker: &Worker, n: u64) -> Result<u64> {
    if n < 2 {
        return Ok(n);
    }
    let smaller = worker.context().start(3 - worker.place(), FIBONACCI, &(n - 2))?;
    Ok(worker.context().call(worker.place(), FIBONACCI, &(n - 1))? + smaller.get()?)
}

#[tutti::test(3)]
fn functions_make_further_calls_with_one_thread_each(world: &Comm) -> Result {
    const SQUARES: Function<u64, u64> = Function::with_worker("squares", |worker, count| {
        Ok(worker.context().map(SQUARE, &Vec::from_iter(1..=count))?.iter().sum())
    });
    const MISUSE: Function<(), [String; 3]> = Function::with_worker("misuse", |worker, ()| {
        let context = worker.context();
        Ok([message(context.wait()), message(context.call(LOCAL, SQUARE, &1)), message(worker.comm())])
    });
    drive(world, Registry::new().with(FIBONACCI).with(SQUARES).with(MISUSE), |context| {
        assert_eq!(context.call(1, FIBONACCI, &10)?, 55);
        assert_eq!(context.map(SQUARES, &[3, 10, 100])?, [14, 385, 338_350]);
        let [wait, local, comm] = context.call(2, MISUSE, ())?;
        assert!(wait.contains("for itself") && local.contains("driver's place") && comm.contains("call_together"));
        context.wait()
    })
}

#[tutti::test(4)]
fn a_context_ends_amid_further_calls_and_waits(world: &Comm) -> Result {
    const RELAY: Function<usize, u64> = Function::with_worker("relay", |worker, depth| {
        let next = 1 + worker.place() % 3;
        match depth {
            0 => worker.context().start(next, HANG, ())?.get_within(Duration::MAX).map(Option::unwrap_or_default),
            _ => worker.context().call(next, RELAY, &(depth - 1)),
        }
    });
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let threads_at_first = threads();
    for round in 0..12 {
        let registry = Registry::new().with(RELAY).with(HANG).with(SQUARE).threads([1, 256][round % 2]);
        let Some(context) = Context::over(world, registry)? else { continue };
        let chains = (0..6).map(|index| context.start(1 + index % 3, RELAY, &(index % 4)));
        let chains = chains.collect::<Result<Vec<_>>>()?;
        // The last round fills every thread of one worker, and its queue.
        for _ in 0..if round == 11 { 300 } else { 0 } {
            context.start(1, HANG, ())?;
        }
        assert_eq!(chains[2].get_within(Duration::from_millis(round as u64))?, None);
        thread::scope(|scope| {
            let waiters = [scope.spawn(|| chains[0].get()), scope.spawn(|| block_on(&chains[1]))];
            drop(context);
            assert!(waiters.into_iter().all(|waiter| message(waiter.join().unwrap()).contains("has been dropped")));
        });
    }
    // A thread is listed for a moment after it has been joined.
    wait_until(|| threads() == threads_at_first);
    Ok(())
}

/// A share of 0 fails, and one of 666 kills its worker.
const TOTAL: Function<u64, (usize, u64)> = Function::with_worker("total", |worker, share| match share {
    0 => panic!("no share"),
    666 => std::process::exit(3),
    _ => Ok((worker.comm()?.rank(), worker.comm()?.allreduce(&share, Sum)?)),
});

#[test]
fn calls_on_all_workers_go_on_after_errors_and_deaths() {
    with_deaths(
        5,
        || Registry::new().with(TOTAL),
        |context| {
            let total =
                |shares: &[(usize, u64)]| context.call_together(TOTAL, shares.iter().map(|(at, share)| (*at, share)));
            let all = [(4, 4), (1, 1), (2, 2), (3, 3)];
            assert_eq!(total(&all)?, [(3, 10), (0, 10), (1, 10), (2, 10)]);
            assert_eq!(message(total(&[(1, 1), (2, 2), (3, 0), (4, 4)])), "on worker 3, total panicked: no share");
            assert!(message(total(&all[1..])).contains("but the workers are [1, 2, 3, 4]"));
            assert_eq!(total(&all)?[0], (3, 10));

            assert_eq!(total(&[(1, 1), (2, 666), (3, 3), (4, 4)]).unwrap_err().class(), Class::ProcFailed);
            assert_eq!(message(total(&all)), "worker 2 has died");
            assert_eq!(total(&[(1, 1), (3, 3), (4, 4)])?, [(0, 8), (1, 8), (2, 8)]);
            assert_eq!(message(block_on(context.start(1, EXIT, ())?)), "worker 1 has died");
            assert_eq!(total(&[(3, 3), (4, 4)])?, [(0, 7), (1, 7)]);
            Ok(())
        },
    );
}

/// It polls only after it has been woken.
fn block_on<T>(future: impl IntoFuture<Output = T>) -> T {
    struct Bell(mpsc::Sender<()>);
    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }
    let (bell, rings) = mpsc::channel();
    let waker = Arc::new(Bell(bell)).into();
    let mut future = pin!(future.into_future());
    loop {
        if let Poll::Ready(result) = future.as_mut().poll(&mut std::task::Context::from_waker(&waker)) {
            return result;
        }
        rings.recv().unwrap();
    }
}

#[tutti::test(3)]
fn handles_are_polled_awaited_and_cancelled_while_a_call_runs(world: &Comm) -> Result {
    drive(world, Registry::new(), |context| {
        let finished = context.start(1, SQUARE, &3)?;
        wait_until(|| finished.is_ready());
        let running = context.start(1, HANG, ())?;
        let never_begun = context.start(1, EXIT, ())?;
        let queued = context.start(1, SQUARE, &4)?;
        let dependent = context.start(2, SQUARE, &running)?;

        let large = "x".repeat(1 << 20);
        assert_eq!(context.put(1, &large)?.get()?, large);
        assert_eq!((finished.get()?, context.call(2, SQUARE, &finished)?), (9, 81));
        assert_eq!((queued.get_within(Duration::from_millis(5))?, running.is_ready()), (None, false));

        for handle in [&finished, &never_begun, &running] {
            handle.cancel();
        }
        assert_eq!(block_on(Handle::pack(&[finished, queued]))?, [9, 16]);
        assert_eq!(message(never_begun.get_within(Duration::MAX)), "the call has been cancelled");
        assert_eq!(message(block_on(&dependent)), "the call has been cancelled");
        Ok(())
    })
}

#[tutti::test(2)]
fn functions_of_one_name_are_told_apart_by_their_types(world: &Comm) -> Result {
    const NEXT: Function<i64, i64> = Function::new("square", |number| Ok(number + 1));
    const UNKNOWN: Function<u8, u8> = Function::new("square", Ok);
    drive(world, Registry::new().with(NEXT), |context| {
        assert_eq!((context.call(1, NEXT, &5)?, context.call(1, SQUARE, &5)?), (6, 25));
        assert!(message(context.call(1, UNKNOWN, &5)).ends_with("it is fn(i64) -> i64 and fn(u64) -> u64"));
        let (mut graph, number) = Graph::new();
        let next = graph.call(1, NEXT, number);
        assert_eq!(context.prepare(graph, next)?.start(1, &5)?.get()?, 6);
        Ok(())
    })
}

#[tutti::test(2)]
fn a_function_has_the_stack_of_a_main_thread(world: &Comm) -> Result {
    const DEEP: Function<usize, u8> = Function::new("deep", |at| Ok(std::hint::black_box(&mut [1u8; 3 << 20])[at]));
    drive(world, Registry::new().with(DEEP), |context| context.call(1, DEEP, &0).map(drop))
}

#[tutti::test(2)]
fn a_value_that_the_format_cannot_hold_is_refused_with_the_reason(world: &Comm) -> Result {
    #[derive(Serialize, Deserialize)]
    struct Sometimes {
        #[serde(skip_serializing_if = "Option::is_none")]
        limit: Option<u8>,
    }
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(u8),
    }
    const MAKE: Function<Untagged, Sometimes> = Function::new("make", |_| Ok(Sometimes { limit: None }));
    const EMPTY: Function<(), Sometimes> = Function::new("empty", |()| Ok(Sometimes { limit: None }));
    drive(world, Registry::new().with(MAKE).with(EMPTY), |context| {
        assert!(message(context.put(1, &Sometimes { limit: None })).contains("the field `limit`"));
        assert!(message(context.call(1, EMPTY, ())).contains("the field `limit`"));
        assert!(message(context.call(1, MAKE, &Untagged::Number(1))).contains("`untagged`"));
        Ok(())
    })
}

/// The most memory that this process has had, in MiB.
fn peak_memory() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap() >> 10
}

#[tutti::test(2)]
fn a_large_value_is_copied_once_on_each_side(world: &Comm) -> Result {
    const MIB: usize = 64;
    const LEN: Function<String, usize> = Function::new("len", |text| Ok(text.len()));
    let before = peak_memory();
    drive(world, Registry::new().with(LEN), |context| {
        let text = "x".repeat(MIB << 20);
        assert_eq!(context.call(1, LEN, &text)?, text.len());
        let stored = context.put(1, &text)?;
        drop(text);
        assert_eq!((context.call(1, LEN, &stored)?, stored.get()?.len()), (MIB << 20, MIB << 20));
        Ok(())
    })?;
    let growth = peak_memory() - before;
    assert!(growth < MIB * 5 / 2, "the value and its encoding have taken {growth} MiB");
    Ok(())
}
