//! The orders and the reports.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::job::{HostId, Job, JobKey, RankId};
use crate::hosts::Shape;

/// From the head towards the agents.
#[derive(Clone, Serialize, Deserialize)]
pub enum Order {
    /// Start agents on the hosts `below`.
    Connect {
        host: HostId,
        remote: Remote,
        below: Vec<Host>,
    },
    /// The first order for the agents of a job step, each of which finds itself among the hosts.
    Join {
        hosts: Vec<Host>,
        timeout: Duration,
    },
    /// The agents are to say what hardware they have.
    Measure,
    Start(Job),
    /// What a rank is told that asks for the address of this one. It goes only to nodes that have asked.
    Address {
        rank: RankId,
        reply: String,
    },
    /// The job has ended.
    ForgetAddresses(JobKey),
    /// What a rank is told that reports a wait.
    Search {
        round: u64,
        releases: u64,
        proofs: u64,
    },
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
    Measured {
        host: HostId,
        shape: Shape,
    },
    /// Where a job's ranks have landed.
    Placed {
        host: HostId,
        text: String,
    },
    /// A rank is bound to fewer CPUs than it has threads.
    Squeezed(String),
    /// Asks for this rank's address, and for every change of it.
    Lookup(RankId),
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
    },
    /// With the status that `wait` gave.
    Exited {
        rank: RankId,
        status: i32,
    },
    Surveyed(RankId, ProcessState),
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

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Serialize, Deserialize)]
pub struct ProcessState {
    pub pid: u32,
    /// As `ps` shows it.
    pub letter: char,
    /// Encoded, and empty if the rank has reported a wait or cannot be traced.
    pub stack: String,
    /// Whether it has been asked where its script is.
    pub has_script: bool,
}

/// For how long the processes that ranks have left running may go on. Time in which output is held up does not count.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct LeftoverTimes {
    /// Those that read from a pipe, and so end by themselves when that is empty.
    pub filters: Duration,
    /// Others that hold a rank's output.
    pub writers: Duration,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Host {
    pub id: HostId,
    pub name: String,
    /// Where its `sshd` listens.
    pub port: Option<u16>,
    /// If it is the head's own host, the CPUs that the head may use.
    pub head_cpus: Option<Vec<u32>>,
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
pub struct Starter {
    pub kind: StarterKind,
    pub command: String,
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum StarterKind {
    /// It takes a host and a shell's command, as `ssh` does.
    Shell,
    /// It takes a host, a program and its arguments, as `blaunch` does.
    Batch,
    /// It is `srun`, which reaches all hosts at once.
    Step,
    /// It is the agent itself.
    Fork,
}
