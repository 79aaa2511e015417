//! What the head of a launch and the agents on its hosts say to each other.
//!
//! A message is one line, since `srun` passes on only whole lines.

use std::ffi::OsString;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The head's own host is number 0.
pub type HostId = u32;

/// From the head towards the agents.
#[derive(Clone, Serialize, Deserialize)]
pub enum Order {
    /// Start agents on these hosts, below the one that this is for.
    Connect(HostId, Remote, Vec<(HostId, String)>),
    Start(Job),
    /// A line for a rank.
    Reply(HostId, u64, String),
    /// For a rank 0 on another host. An empty one is the end.
    Input(HostId, Vec<u8>),
    /// To the ranks of one job, or of all.
    Signal(Option<u64>, i32),
    /// A process has died, and its job goes on.
    Death(u64),
    /// Asks what the processes are doing.
    Survey,
    Finish,
    Heartbeat,
}

/// Towards the head.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// With why the job's ranks could not all be started, if they could not.
    Started(HostId, u64, Option<String>),
    /// Whole lines, and whether they are for standard error.
    Output(bool, Vec<u8>),
    Line(u64, String, Vec<Frame>),
    /// With the status that `wait` gave.
    Exited(u64, i32),
    /// Each process with its number and state.
    Surveyed(Vec<(u64, u32, String)>),
    InputTaken,
    /// A host cannot be reached.
    Lost(String),
    Heartbeat,
}

/// An address in a rank's code.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub file: String,
    /// Where the file is loaded, unless that is fixed.
    pub base: u64,
    pub address: u64,
}

/// How to start an agent on another host.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remote {
    /// A command such as `ssh`, or nothing for `srun`.
    pub shell: Vec<String>,
    pub program: String,
    pub fanout: usize,
    /// After so many seconds of silence, the other end counts as lost.
    pub timeout: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub id: u64,
    pub size: u32,
    /// As text, with the host of each of its nodes.
    pub map: String,
    pub hosts: Vec<HostId>,
    pub programs: Vec<Program>,
    /// For the hosts that do not inherit it.
    pub environment: Vec<(OsString, OsString)>,
    pub universe_size: u32,
    pub parent: Option<String>,
    /// The rank that gets standard input.
    pub reader: Option<u32>,
    /// What goes before each line of output, with `%r` for the rank and `%s` for the stream.
    pub label: Option<String>,
    /// The name of a kind of resource.
    pub binding: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Program {
    pub ranks: u32,
    pub words: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
    pub folder: Option<OsString>,
    /// Where to look for the program before `PATH`.
    pub paths: Vec<OsString>,
}

const ESCAPE: u8 = 0x7f;

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut line = Vec::new();
    for byte in postcard::to_stdvec(message).expect("messages can be written") {
        match byte {
            b'\n' | b'\r' | ESCAPE => line.extend([ESCAPE, byte ^ 0x40]),
            _ => line.push(byte),
        }
    }
    line.push(b'\n');
    line
}

pub fn decode<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let mut bytes = line.iter();
    let plain = std::iter::from_fn(|| {
        bytes.next().and_then(|byte| if *byte == ESCAPE { Some(bytes.next()? ^ 0x40) } else { Some(*byte) })
    });
    postcard::from_bytes(&plain.collect::<Vec<u8>>()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_travel_in_one_line_and_noise_does_no_harm() {
        for seed in 0..5000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let bytes: Vec<u8> = (0..random.usize(..60)).map(|_| random.u8(..) >> random.u8(..6)).collect();
            let line = encode(&Report::Output(true, bytes.clone()));
            assert_eq!(line.iter().position(|byte| *byte == b'\n'), Some(line.len() - 1));
            assert!(matches!(decode(&line[..line.len() - 1]), Some(Report::Output(true, same)) if same == bytes));
            let _: (Option<Order>, Option<Report>) = (decode(&bytes), decode(&bytes));
        }
    }
}
