//! The processes that ranks leave running, such as the `tee` that their output goes through.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use rustix::event::PollFd;

use super::output::Output;
use super::pipe::Ready;
use crate::hosts;
use crate::protocol::{LeftoverTimes, Report};
use crate::sys::processes::{self, Pipes};
use crate::sys::signals;

#[derive(Default)]
pub struct Leftovers {
    ranks: Vec<EndedRank>,
    killed: HashSet<u32>,
}

struct EndedRank {
    group: u32,
    output: Output,
}

impl Leftovers {
    pub fn add(&mut self, group: u32, output: Output) {
        self.ranks.push(EndedRank { group, output });
        self.forget_finished();
    }

    pub fn is_empty(&self) -> bool {
        self.ranks.is_empty()
    }

    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        self.ranks.iter().flat_map(|rank| rank.output.interests())
    }

    pub fn serve(&mut self, ready: &Ready, reports: &mut VecDeque<Report>) {
        for rank in &mut self.ranks {
            rank.output.serve(ready, reports);
        }
        self.forget_finished();
    }

    fn forget_finished(&mut self) {
        self.ranks.retain(|rank| rank.output.is_open() || signals::send_to_group(rank.group, 0));
    }

    /// Kills those whose time is up. They are this process's children by now, and so are theirs once they are gone.
    pub fn enforce(&mut self, times: LeftoverTimes, waited: Duration, reports: &mut VecDeque<Report>) {
        let groups: HashSet<u32> = self.ranks.iter().map(|rank| rank.group).collect();
        let outputs: HashSet<u64> = self.ranks.iter().flat_map(|rank| rank.output.inodes()).collect();
        // Such as the launcher's standard input, which a rank passes down.
        let inherited = Pipes::of(std::process::id()).read;
        let mut any_is_left = false;
        for child in processes::children() {
            let pipes = Pipes::of(child.pid);
            let holds_output = !pipes.written.is_disjoint(&outputs);
            if !holds_output && !groups.contains(&child.group) {
                continue;
            }
            let is_filter = pipes.read.iter().any(|pipe| !inherited.contains(pipe) && !pipes.written.contains(pipe));
            let time = match (is_filter, holds_output) {
                (true, _) => times.filters,
                (false, true) => times.writers,
                (false, false) => Duration::ZERO,
            };
            if waited < time {
                any_is_left = true;
            } else if signals::send(child.pid, libc::SIGKILL) {
                any_is_left = true;
                if !time.is_zero() && self.killed.insert(child.pid) {
                    let host = hosts::own_name();
                    let what = format!("{} (process {} on host {host})", child.name, child.pid);
                    reports.push_back(Report::Warning(format!(
                        "killed {what}, still running {time:?} after the last rank"
                    )));
                }
            }
        }
        if !any_is_left {
            for rank in self.ranks.drain(..) {
                rank.output.close(reports);
            }
        }
    }
}
