//! What ranks tell and ask the launcher. `Native` in `tutti-boot` is the other side.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use tutti_boot::pmi::{Line, hex};
use tutti_boot::stack::Stack;

use super::deadlock::{Call, Wait};
use super::folding::Finding;
use super::hang::Polling;
use super::jobs::Phase;
use super::state::Head;
use crate::error::Result;
use crate::options;
use crate::protocol::{HostId, JobKey, Order, RankId};

const SUCCESS: &str = "rc=0";
const FAILURE: &str = "rc=1";

/// The status if a program cannot be started, as in a shell.
const NOT_STARTED: u8 = 127;

impl Head {
    pub(super) fn handle_request(&mut self, id: RankId, line: &str) {
        if let Some(reply) = self.answer(id, &Line::new(line.as_bytes())) {
            self.reply(id, reply);
        }
    }

    /// The reply, if the rank waits for one and it is known by now.
    fn answer(&mut self, id: RankId, line: &Line) -> Option<String> {
        let rank = self.jobs.ranks.get_mut(&id)?;
        let message = || line.string("message").unwrap_or_default();
        let stack = || Stack::in_line(line);
        let call = || Call { text: message(), unmatched: line.string("unmatched").unwrap_or_default(), stack: stack() };
        let flag = |key| line.number(key).unwrap_or(false);
        match line.command() {
            "enter" => rank.phase = Phase::Initialized,
            "leave" => {
                rank.phase = Phase::Finalized;
                self.search.settled_balance += line.number::<i64>("balance").unwrap_or(0);
            }
            "world" => {
                rank.has_called_init = true;
                self.jobs.state(id.job).has_called_init = true;
                self.check_attendance(id.job);
            }
            "store" => {
                rank.address = line.text("value").filter(|address| !address.is_empty()).map(String::from);
                self.announce_address(id);
            }
            "connected" => {
                let jobs = line.text("jobs").unwrap_or_default().split(',');
                rank.connections = jobs.filter_map(|job| job.parse().ok()).collect();
            }
            "unblocked" => rank.wait = None,
            "profile" => self.profiles.entry(id.job).or_default().add(id.rank, &message()),
            "blocked" => {
                rank.wait = Some(Wait {
                    stamp: line.number("stamp").unwrap_or(0),
                    round: line.number("round"),
                    balance: line.number("balance").unwrap_or(0),
                    wants_release: flag("release"),
                    has_other_threads: flag("threads"),
                    is_busy: flag("busy"),
                    has_died: flag("died"),
                    call: call(),
                });
                rank.polling = None;
                self.search.has_news = true;
            }
            "polling" => {
                let until = self.node.now() + Duration::from_millis(line.number::<u32>("holds").unwrap_or(0).into());
                rank.polling = Some(Polling { stamp: line.number("stamp").unwrap_or(0), until, call: call() });
                self.search.has_news = true;
            }
            "script" => {
                if let Some(survey) = &mut self.survey {
                    survey.scripts.insert(id, stack());
                }
            }
            "site" => self.jobs.sites.add(id, line.number("number").unwrap_or(0), stack()),
            "crash_script" => rank.crash.script = stack().script,
            "crash" => {
                rank.crash = stack();
                return Some(SUCCESS.into());
            }
            "abort" => {
                self.aborted(id, line.number("exitcode").unwrap_or(1), &message(), &stack());
                return Some(SUCCESS.into());
            }
            "finding" => {
                self.findings.push(Finding { rank: id, text: message(), stack: stack() });
                return Some(SUCCESS.into());
            }
            "spawn" => return self.spawn(id, &line.bytes("message").unwrap_or_default()).err().as_deref().map(refusal),
            "publish" | "unpublish" | "lookup" => return Some(self.serve_name(line)),
            _ => return Some(refusal("the launcher cannot do that")),
        }
        None
    }

    fn reply(&mut self, id: RankId, line: String) {
        if let Some(rank) = self.jobs.ranks.get(&id) {
            self.node.obey(Order::Reply { host: rank.host, rank: id, line });
        }
    }

    /// Tells the nodes that have asked. Success with no value means that the rank has not published its address yet.
    pub(super) fn announce_address(&mut self, id: RankId) {
        if !self.watched.contains(&id) {
            return;
        }
        let reply = match self.jobs.ranks.get(&id) {
            Some(rank) => rank.address.as_ref().map_or(SUCCESS.into(), |address| format!("value={address}")),
            // The news of a dead peer would only draw a second error.
            None if self.ending.has_begun() => SUCCESS.into(),
            None => FAILURE.into(),
        };
        self.node.obey(Order::Address { rank: id, reply });
    }

    fn serve_name(&mut self, line: &Line) -> String {
        let name = line.text("name").unwrap_or_default();
        match (line.command(), self.names.get(name)) {
            ("lookup", Some(port)) => return format!("port={port}"),
            ("publish", None) => self.names.insert(name.into(), line.text("port").unwrap_or_default().into()),
            ("unpublish", _) => self.names.remove(name),
            _ => return FAILURE.into(),
        };
        SUCCESS.into()
    }

    /// A spawned job inherits the first one's variables and the form of its output.
    fn spawn(&mut self, spawner: RankId, words: &[u8]) -> Result {
        if self.ending.has_begun() {
            return Ok(());
        }
        let words = words.split(|byte| *byte == 0).map(|word| OsStr::from_bytes(word).into());
        let mut options = options::parse(words.collect())?;
        options.variables = self.options.variables.then(&options.variables);
        options.output = self.options.output.clone();
        options.shows = self.options.shows;
        options.universe_size = self.options.universe_size;
        let job = self.planner.plan(&options)?;
        self.launch(job, Some(spawner))
    }

    /// A host has started its ranks of a job, or has a `problem`.
    pub(super) fn started(&mut self, host: HostId, job: JobKey, problem: Option<String>) {
        let Some(state) = self.jobs.states.get_mut(&job) else { return };
        state.starting.remove(&host);
        let Some(problem) = problem else {
            if self.options.is_dry_run {
                return self.jobs.ranks.retain(|_, rank| rank.host != host);
            }
            if let Some(spawner) = state.spawner.take_if(|_| state.starting.is_empty()) {
                self.reply(spawner, SUCCESS.into());
            }
            return;
        };
        let problem = format!("{problem} (on host {})", self.planner.hosts.name(host));
        let spawner = state.spawner.take();
        state.is_cancelled = true;
        self.node.obey(Order::Kill(Some(job)));
        self.jobs.ranks.retain(|rank, _| rank.job != job);
        match spawner {
            Some(spawner) => self.reply(spawner, refusal(&problem)),
            None if job == self.jobs.first => self.end(NOT_STARTED, problem),
            None => {}
        }
    }
}

fn refusal(problem: &str) -> String {
    format!("{FAILURE} message={}", hex(problem.as_bytes()))
}
