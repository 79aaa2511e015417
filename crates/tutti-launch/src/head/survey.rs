//! Shows what the ranks are doing: on request, when their time is up, and in a deadlock.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::time::Duration;

use super::ending::TIMED_OUT;
use super::folding::describe_ranks;
use super::state::{Head, Survey};
use crate::inspect::{self, Answer};
use crate::protocol::{HostId, Order};

/// For so long, the hosts' answers are waited for.
const SURVEY_TIME: Duration = Duration::from_secs(2);

impl Head {
    /// Starts one, or joins the one that is under way.
    pub(super) fn start_survey(&mut self) -> &mut Survey {
        self.node.obey(Order::Survey);
        let deadline = self.node.now() + SURVEY_TIME;
        self.survey.get_or_insert(Survey {
            deadline,
            answers: BTreeMap::new(),
            askers: Vec::new(),
            expired_timeout: None,
        })
    }

    pub(super) fn check_timeout(&mut self) {
        let now = self.now();
        if let Some(timeout) = self.options.timeout.take_if(|timeout| *timeout <= now) {
            self.start_survey().expired_timeout = Some(timeout);
        }
    }

    pub(super) fn conclude_survey(&mut self) {
        let is_over =
            |survey: &mut Survey| survey.answers.len() >= self.jobs.ranks.len() || survey.deadline <= self.node.now();
        let Some(survey) = self.survey.take_if(is_over) else { return };
        let table = describe_ranks(&self.jobs, &self.planner.hosts, &survey.answers);
        let answer = Answer { summary: self.summary(), table };
        for asker in survey.askers {
            inspect::answer(asker, &answer);
        }
        if let Some(timeout) = survey.expired_timeout {
            self.end(TIMED_OUT, format!("the job has run out of its {timeout:?}\n{}", answer.table));
        }
    }

    /// The columns of `tutti ps`.
    fn summary(&self) -> String {
        let commands: Vec<OsString> =
            self.options.programs.iter().map(|request| request.program.words.join(OsStr::new(" "))).collect();
        let command = commands.join(OsStr::new(" : ")).display().to_string().replace('\n', " ");
        let hosts: HashSet<HostId> = self.jobs.ranks.values().map(|rank| rank.host).collect();
        format!("{:>6} {:>6} {:>7}s  {command}", self.jobs.ranks.len(), hosts.len(), self.began.elapsed().as_secs())
    }

    pub(super) fn look_for_deadlock(&mut self) {
        // A job that was spawned from outside may be waiting for its parent.
        if self.ending.has_begun() || self.jobs.first_is_spawned {
            self.search.has_news = false;
            return;
        }
        let waits = self.jobs.ranks.iter().map(|(id, rank)| (*id, rank.wait.as_ref()));
        let round = self.search.round;
        let found = self.search.look(self.node.now(), waits);
        if self.search.round != round {
            self.announce_search();
        }
        let Some(deadlock) = found else { return };
        let is_wanted = self.jobs.ranks.values().any(|rank| rank.wait.as_ref().is_some_and(|wait| wait.wants_release));
        if (self.settings.mpi_check || is_wanted) && deadlock.is_new {
            self.search.release();
            return self.announce_search();
        }
        let table = describe_ranks(&self.jobs, &self.planner.hosts, &BTreeMap::new());
        let report = format!("deadlock: no rank can ever go on\n{table}");
        if self.settings.mpi_verdicts != "warn" {
            self.end(1, report);
        } else if deadlock.is_new {
            self.terminal.say(&format!("warning: {report}"));
        }
    }
}
