use std::sync::atomic::Ordering::Relaxed;

use crate::event::{Call, Event};
use crate::reader::{read, verify};
use crate::writer::Recorder;

fn events_of(rank: u32) -> Vec<Event> {
    let mut events = Vec::from_iter((0..1000).map(|step| Event::Outcome(Call::Probe, vec![rank, step])));
    events.push(Event::Outcome(Call::Finalize, Vec::new()));
    events
}

/// Two ranks write in turns.
fn record(folder: &tempfile::TempDir) -> String {
    let path = folder.path().join("record").to_str().unwrap().to_string();
    let recorders = [0, 1].map(|rank| Recorder::open(&path, 7, rank, 2).unwrap());
    let mut streams = recorders.each_ref().map(|recorder| recorder.start_stream(0).unwrap());
    for (first, second) in events_of(0).iter().zip(&events_of(1)) {
        streams[0].append(&recorders[0], first).unwrap();
        streams[1].append(&recorders[1], second).unwrap();
    }
    path
}

#[test]
fn each_rank_reads_its_own_events_of_the_last_run() {
    let folder = tempfile::tempdir().unwrap();
    record(&folder);
    let path = record(&folder);
    assert_eq!(verify(&path), Ok(2));
    assert_eq!(read(&path, 1, 2).unwrap()[&0], events_of(1));
    assert!(read(&path, 1, 3).unwrap_err().contains("of 2 ranks, but this one has 3"));
}

#[test]
fn a_rank_that_never_ends_leaves_its_events_and_its_last_idle_tests() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    let recorder = Recorder::open(path, 7, 0, 1).unwrap();
    let mut stream = recorder.start_stream(0).unwrap();
    let long = Event::Outcome(Call::Some, (0..10_000).collect());
    stream.idle.fetch_add(5, Relaxed);
    stream.append(&recorder, &long).unwrap();
    stream.idle.fetch_add(3, Relaxed);
    assert_eq!(read(path, 0, 1).unwrap()[&0], [Event::Idle(5), long, Event::Idle(3)]);
}

#[test]
fn any_changed_bit_and_any_change_of_length_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = record(&folder);
    let whole = std::fs::read(&path).unwrap();
    let complaint = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        verify(&path).err().unwrap_or_default()
    };
    let mut random = fastrand::Rng::with_seed(1);
    let headers = (0..48).chain(4096..4128).chain(3 * 4096..3 * 4096 + 32);
    for offset in headers.chain(Vec::from_iter((0..200).map(|_| random.usize(..whole.len())))) {
        let mut bytes = whole.clone();
        bytes[offset] ^= 1 << random.u8(..8);
        let expected = if (16..20).contains(&offset) { "format version" } else { "damaged" };
        assert!(complaint(&bytes).contains(expected), "byte {offset}");
        assert!(complaint(&whole[..offset]).contains("damaged"), "{offset} bytes");
    }
    assert!(complaint(&[&whole[..], b"\n"].concat()).contains("after its end"));
}
