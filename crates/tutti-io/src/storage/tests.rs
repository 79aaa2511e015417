//! Each way to read and write, on a real file with real locks, against a vector of bytes.

use std::sync::Barrier;

use fastrand::Rng;

use super::*;

#[derive(Clone, Copy, Debug)]
enum Method {
    Plain,
    Mapped,
    Locked,
    Sieved,
}

fn open(path: &Path, method: Method) -> Storage {
    let mode = Mode { read: true, write: true, create: true, ..Mode::default() };
    let mut storage = Storage::open(path, mode, false).unwrap();
    match method {
        Method::Plain => {}
        Method::Mapped => storage.may_map = true,
        Method::Locked | Method::Sieved => {
            storage.locks = RangeLocks::probe(&storage.descriptor.file);
            assert!(storage.can_sieve_writes());
            storage.set_sieves_writes(matches!(method, Method::Sieved));
        }
    }
    storage
}

/// Runs that mostly rise, with gaps on both sides of each limit of a batch.
fn random_runs(random: &mut Rng) -> Vec<Run> {
    let scale = [4, 300, 5000, 200_000][random.usize(..4)];
    let mut runs = Vec::new();
    let mut offset = random.u64(..10_000);
    for _ in 0..random.usize(..40) {
        let run = Run { offset, len: random.usize(1..scale.min(9000)) };
        runs.push(run);
        offset = if random.u32(..20) == 0 { random.u64(..run.end()) } else { run.end() + random.u64(..scale as u64) };
    }
    runs
}

#[test]
fn accesses_agree_with_a_vector_of_bytes() {
    for seed in 0..120 {
        let mut random = Rng::with_seed(seed);
        let method = [Method::Plain, Method::Mapped, Method::Sieved][seed as usize % 3];
        let file = tempfile::NamedTempFile::new().unwrap();
        let storage = open(file.path(), method);
        let mut model = Vec::new();
        for _ in 0..4 {
            let runs = random_runs(&mut random);
            let mut data = vec![0; total_len(&runs)];
            random.fill(&mut data);
            storage.write(runs.iter().copied(), data[..].into()).unwrap();
            let mut rest = &data[..];
            for run in runs {
                model.extend(vec![0; (run.end() as usize).saturating_sub(model.len())]);
                model[run.offset as usize..][..run.len].copy_from_slice(rest.split_off(..run.len).unwrap());
            }

            let runs = random_runs(&mut random);
            let places = runs.iter().flat_map(|run| run.offset..run.end());
            let expected: Vec<u8> = places.map_while(|place| model.get(place as usize).copied()).collect();
            let mut found = vec![0; total_len(&runs)];
            let len = storage.read(runs.into_iter(), (&mut found[..]).into()).unwrap();
            assert!(found[..len] == expected, "seed {seed}, {method:?}");
        }
        assert!(std::fs::read(file.path()).unwrap() == model, "seed {seed}, {method:?}");
    }
}

#[test]
fn writers_that_interleave_lose_no_byte_whether_or_not_they_share_a_descriptor() {
    const WRITERS: usize = 4;
    const LEN: usize = 1 << 14;
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let file = tempfile::NamedTempFile::new().unwrap();
        let opens = [Method::Sieved, Method::Sieved, Method::Locked].map(|method| open(file.path(), method));
        let mut model = Vec::new();
        let mut runs_of = vec![Vec::new(); WRITERS];
        while model.len() < LEN {
            let writer = random.usize(..WRITERS);
            let run = Run { offset: model.len() as u64, len: random.usize(1..20) };
            runs_of[writer].push(run);
            model.resize(run.end() as usize, b'a' + writer as u8);
        }
        let start = Barrier::new(WRITERS);
        std::thread::scope(|scope| {
            for (writer, runs) in runs_of.iter().enumerate() {
                let storage = &opens[random.usize(..opens.len())];
                let start = &start;
                scope.spawn(move || {
                    start.wait();
                    for access in runs.chunks(50) {
                        let data = vec![b'a' + writer as u8; total_len(access)];
                        storage.write(access.iter().copied(), data[..].into()).unwrap();
                    }
                });
            }
        });
        assert!(std::fs::read(file.path()).unwrap() == model, "seed {seed}");
    }
}

#[test]
fn a_lock_excludes_another_open_in_this_process_and_outlasts_its_close() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let holder = open(file.path(), Method::Locked);
    let is_free = |range| {
        let other = open(file.path(), Method::Plain);
        tutti_sys::try_lock_range(other.descriptor.file.as_fd(), &range).unwrap()
    };
    let guard = holder.lock(Run { offset: 10, len: 10 }).unwrap();
    assert_eq!([0..10, 9..11, 19..20, 20..30].map(is_free), [true, false, false, true]);
    drop(guard);
    assert!(is_free(0..30));
}

#[test]
fn extending_with_zeroes_keeps_the_data_and_never_shrinks() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), b"kept").unwrap();
    let storage = open(file.path(), Method::Plain);
    let size = ZEROES_PER_WRITE + 100;
    storage.extend_with_zeroes(size).unwrap();
    storage.extend_with_zeroes(2).unwrap();
    assert!(std::fs::read(file.path()).unwrap() == [&b"kept"[..], &vec![0; size as usize - 4]].concat());
}

#[test]
fn mapped_writes_follow_a_file_that_is_cut_and_grows_far() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let storage = open(file.path(), Method::Mapped);
    for (value, start) in [(1, 0), (2, 0), (3, (8 << 20) - 500), (4, 40 << 20), (5, 100)] {
        file.as_file().set_len(0).unwrap();
        let runs = (0..100).map(|index| Run { offset: start + 10 * index, len: 5 });
        storage.write(runs, [value; 500][..].into()).unwrap();
        let expected = [[value; 5], [0; 5]].concat().repeat(100);
        assert!(std::fs::read(file.path()).unwrap()[start as usize..] == expected[..995], "at {start}");
    }
}
