//! What the head of a launch and the agents on its hosts say to each other.
//!
//! A message is one line, since `srun` passes on only whole lines.

use std::ffi::OsString;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::environment::Environment;
use crate::redirect::Method;
use crate::sys::signals::SignalState;

pub type HostId = u32;
/// The host that `mpiexec` runs on.
pub const HEAD_HOST: HostId = 0;

/// The bits of a `JobId`.
pub type JobKey = u64;

/// A rank of any job of the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RankId {
    pub job: JobKey,
    pub rank: u32,
}

impl RankId {
    /// All that a job can have.
    pub fn all_of(job: JobKey) -> std::ops::RangeInclusive<RankId> {
        RankId { job, rank: 0 }..=RankId { job, rank: u32::MAX }
    }
}

/// From the head towards the agents.
#[derive(Clone, Serialize, Deserialize)]
pub enum Order {
    /// Start agents on the hosts `below`.
    Connect {
        host: HostId,
        remote: Remote,
        below: Vec<Host>,
    },
    Start(Job),
    Reply {
        host: HostId,
        rank: RankId,
        line: String,
    },
    /// For the rank that reads standard input. No bytes mean its end.
    Input {
        host: HostId,
        bytes: Vec<u8>,
    },
    /// Send this to the process group of each rank.
    Signal(i32),
    /// The same for a signal that asks the job to end. A rank then lasts as long as any process that handles it.
    Interrupt(i32),
    /// The ranks of one job, or of all.
    Kill(Option<JobKey>),
    /// Tell the ranks that this one has failed, and that its job goes on.
    AnnounceFailure(RankId),
    /// Say what the ranks' processes are doing.
    Survey,
    /// All ranks have ended. See to what they have left running, and exit.
    Finish(LeftoverTimes),
    Heartbeat,
}

impl Order {
    /// The host that it is for, unless it is for all.
    pub fn addressee(&self) -> Option<HostId> {
        match self {
            Order::Connect { host, .. } | Order::Reply { host, .. } | Order::Input { host, .. } => Some(*host),
            _ => None,
        }
    }
}

/// Towards the head.
#[derive(Serialize, Deserialize)]
pub enum Report {
    Started {
        host: HostId,
        job: JobKey,
        problem: Option<String>,
    },
    /// Whole lines, unless the rank has been slow to end one.
    Output {
        rank: RankId,
        stream: Stream,
        bytes: Vec<u8>,
    },
    /// A line on the rank's socket, with the addresses in it located.
    Request {
        rank: RankId,
        line: String,
        frames: Vec<Frame>,
    },
    /// With the status that `wait` gave.
    Exited {
        rank: RankId,
        status: i32,
    },
    Surveyed(Vec<(RankId, ProcessState)>),
    InputTaken,
    /// An agent has got a signal that asks the job to end.
    Interrupted(i32),
    Warning(String),
    Lost {
        hosts: Vec<HostId>,
        problem: String,
    },
    /// An agent's last word to its parent.
    Finished,
    Heartbeat,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ProcessState {
    pub pid: u32,
    /// As `ps` shows it.
    pub letter: char,
}

/// For how long the processes that ranks have left running may go on. Time in which output is held up does not count.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct LeftoverTimes {
    /// Those that read from a pipe, and so end by themselves when that is empty.
    pub filters: Duration,
    /// Others that hold a rank's output.
    pub writers: Duration,
}

/// An address in a rank's code.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub file: String,
    /// Where the file is loaded, unless that is fixed.
    pub base: u64,
    pub address: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Host {
    pub id: HostId,
    pub name: String,
}

/// How to start an agent on another host.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remote {
    pub starter: Starter,
    /// The path of `tutti`.
    pub program: String,
    pub fanout: usize,
    /// After so long a silence, the other end counts as lost.
    pub timeout: Duration,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Starter {
    /// A command such as `ssh`.
    Shell {
        command: String,
        flags: Vec<String>,
    },
    Slurm,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub id: JobKey,
    pub size: u32,
    /// A `RankMap`, as text.
    pub map: String,
    /// The host of each of its nodes.
    pub hosts: Vec<HostId>,
    pub programs: Vec<Program>,
    /// The head's, for the hosts that do not inherit it.
    pub environment: Environment,
    /// What the head was started with.
    pub signals: SignalState,
    /// `None` lets each host choose.
    pub redirect: Option<Method>,
    /// Zero if it is unknown.
    pub universe_size: u32,
    /// The port of the job that spawned it.
    pub parent: Option<String>,
    /// The rank that gets standard input.
    pub reader: Option<u32>,
    /// Whether the head reads that and passes it on. Otherwise the rank inherits it.
    pub forwards_input: bool,
    /// What goes before each line of output, with `%j` for the job, `%r` for the rank and `%s` for the stream.
    pub label: Option<String>,
    /// The name of a kind of resource.
    pub binding: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Program {
    pub ranks: u32,
    /// The program and its arguments.
    pub words: Vec<OsString>,
    pub variables: Environment,
    pub folder: Option<OsString>,
    /// Where to look for the program before `PATH`.
    pub paths: Vec<OsString>,
    /// The name of the initial error handler.
    pub errhandler: Option<String>,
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
            let line = encode(&Order::Input { host: 1, bytes: bytes.clone() });
            assert_eq!(line.iter().position(|byte| *byte == b'\n'), Some(line.len() - 1));
            assert!(matches!(decode(&line[..line.len() - 1]), Some(Order::Input { bytes: same, .. }) if same == bytes));
            let _: (Option<Order>, Option<Report>) = (decode(&bytes), decode(&bytes));
        }
    }
}
