//! Shows what the ranks are doing: on request, and when their time is up.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::time::Duration;

use super::activity::{Processes, describe_ranks};
use super::ending::TIMED_OUT;
use super::state::{Head, Survey};
use crate::inspect::{self, Asker, Question};
use crate::protocol::{HostId, Order};

/// For so long, the hosts' answers are waited for.
const SURVEY_TIME: Duration = Duration::from_secs(3);

impl Head {
    pub(super) fn serve_inspector(&mut self, asker: Asker) {
        match asker.question {
            Question::Summary => inspect::answer(asker.stream, &self.summary()),
            Question::Stacks => self.start_survey().askers.push(asker.stream),
        }
    }

    /// Starts one, or joins the one that is under way.
    fn start_survey(&mut self) -> &mut Survey {
        if self.survey.is_none() {
            self.node.obey(Order::Survey);
        }
        let deadline = self.node.now() + SURVEY_TIME;
        self.survey.get_or_insert(Survey {
            deadline,
            answers: BTreeMap::new(),
            scripts: BTreeMap::new(),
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
        let is_over = |survey: &mut Survey| {
            let has_answered =
                |id| survey.answers.get(id).is_some_and(|state| !state.has_script || survey.scripts.contains_key(id));
            self.jobs.ranks.keys().all(has_answered) || survey.deadline <= self.node.now()
        };
        let Some(survey) = self.survey.take_if(is_over) else { return };
        let processes = Processes { states: &survey.answers, scripts: &survey.scripts };
        let table = describe_ranks(&self.jobs, &self.planner.hosts, self.node.now(), Some(processes));
        for asker in survey.askers {
            inspect::answer(asker, &table);
        }
        if let Some(timeout) = survey.expired_timeout {
            self.end(TIMED_OUT, format!("the job has run out of its {timeout:?}\n{table}"));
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
}
