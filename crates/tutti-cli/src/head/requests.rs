//! What ranks tell and ask the launcher.

use tutti_boot::pmi::{Line, hex};
use tutti_os::ProcessId;

use super::Head;
use super::deadlock::Wait;
use crate::node::job_of;
use crate::options::Options;
use crate::protocol::{Frame, HostId, Order};
use crate::{Result, plan};

impl Head {
    pub(super) fn answer(&mut self, process: u64, line: &str, frames: Vec<Frame>) {
        let (line, Some(rank)) = (Line::new(line.as_bytes()), self.ranks.get_mut(&process)) else { return };
        let (message, name) = (line.string("message").unwrap_or_default(), line.text("name").unwrap_or_default());
        match line.command() {
            "enter" => (rank.is_inside, rank.has_left) = (true, false),
            "leave" => {
                (rank.is_inside, rank.has_left) = (false, true);
                self.search.settled_balance += line.number::<i64>("balance").unwrap_or(0);
            }
            "world" => {
                rank.has_called_init = true;
                self.jobs.entry(job_of(process)).or_default().has_called_init = true;
                self.check_attendance(job_of(process));
            }
            "store" => rank.card = line.text("value").filter(|card| !card.is_empty()).map(String::from),
            "unblocked" => rank.wait = None,
            "profile" => self.profile.add(ProcessId::from_bits(process).rank(), &message),
            "blocked" => {
                let [stamp, round] = ["stamp", "round"].map(|key| line.number(key));
                rank.wait = Some(Wait {
                    stamp: stamp.unwrap_or(0),
                    round,
                    balance: line.number("balance").unwrap_or(0),
                    text: message,
                    frames,
                });
                self.search.has_waits = true;
                self.reply(process, format!("round={} releases={}", self.search.round, self.search.releases));
            }
            "fetch" => {
                let other = line.number("rank").filter(|rank| *rank < tutti_os::JobId::MAX_RANKS);
                let other =
                    other.and_then(|rank| self.ranks.get(&ProcessId::from_bits(process).job().process(rank).to_bits()));
                // While the job is ending, the news of a dead peer would only draw a second error.
                let missing = if self.ending.is_pending() { "rc=0" } else { "rc=1" };
                self.reply(
                    process,
                    other.map_or(missing.into(), |it| {
                        it.card.as_ref().map_or("rc=0".into(), |card| format!("value={card}"))
                    }),
                );
            }
            "crash" => {
                rank.crash = frames;
                self.reply(process, "rc=0".into());
            }
            "abort" => {
                self.aborted(process, line.number("exitcode").unwrap_or(1), &message, &frames);
                self.reply(process, "rc=0".into());
            }
            "finding" => {
                self.findings.push((process, message, frames));
                self.reply(process, "rc=0".into());
            }
            "spawn" => self.spawn(process, &message).unwrap_or_else(|problem| self.refuse(process, &problem)),
            "publish" if !self.names.contains_key(name) => {
                self.names.insert(name.into(), line.text("port").unwrap_or_default().into());
                self.reply(process, "rc=0".into());
            }
            "unpublish" => {
                self.names.remove(name);
                self.reply(process, "rc=0".into());
            }
            "lookup" => self.reply(process, self.names.get(name).map_or("rc=1".into(), |port| format!("port={port}"))),
            _ => self.refuse(process, "the launcher cannot do that"),
        }
    }

    fn reply(&mut self, process: u64, line: String) {
        if let Some(rank) = self.ranks.get(&process) {
            self.node.obey(Order::Reply(rank.host, process, line));
        }
    }

    fn refuse(&mut self, process: u64, problem: &str) {
        self.reply(process, format!("rc=1 message={}", hex(problem.as_bytes())));
    }

    /// A spawned job inherits the first one's variables and the form of its output.
    fn spawn(&mut self, spawner: u64, words: &str) -> Result {
        if self.ending.is_pending() {
            return Ok(());
        }
        let mut options = Options::parse(words.split('\0').map(Into::into).collect())?;
        options.variables.splice(..0, self.options.variables.clone());
        (options.label, options.universe_size) = (self.options.label.clone(), self.options.universe_size);
        let known_hosts = self.hosts.names.len();
        let job = plan::job(&options, &mut self.hosts, &self.assignments)
            .inspect_err(|_| self.hosts.names.truncate(known_hosts))?;
        self.launch(job, known_hosts, Some(spawner));
        Ok(())
    }

    pub(super) fn started(&mut self, host: HostId, id: u64, problem: Option<String>) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        job.starting.remove(&host);
        let spawner = job.spawner.take_if(|_| problem.is_some() || job.starting.is_empty());
        let Some(problem) = problem.map(|problem| format!("{problem} (on host {})", self.hosts.names[host as usize]))
        else {
            return spawner.into_iter().for_each(|spawner| self.reply(spawner, "rc=0".into()));
        };
        job.is_cancelled = true;
        self.node.obey(Order::Signal(Some(id), libc::SIGKILL));
        self.ranks.retain(|process, _| job_of(*process) != id);
        match spawner {
            Some(spawner) => self.refuse(spawner, &problem),
            None if id == self.first_job => self.end(127, problem),
            None => {}
        }
    }
}
