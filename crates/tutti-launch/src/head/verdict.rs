//! What the head does about a job that stands still.

use std::time::Duration;

use super::activity::describe_ranks;
use super::deadlock::Deadlock;
use super::hang::{Idler, Lengths};
use super::jobs::RankState;
use super::state::Head;
use crate::protocol::RankId;

/// For so long, a job may stand still for a rank that has died, or for an operation that `--check` holds back.
const PATIENCE: Duration = Duration::from_secs(2);

impl Head {
    pub(super) fn look_for_hang(&mut self) {
        let now = self.node.now();
        // A job that was spawned from outside may be waiting for its parent.
        if !self.search.take_news(now) || self.ending.has_begun() || self.jobs.first_is_spawned {
            return;
        }
        let round = self.search.round;
        let deadlock = self.search.look(self.jobs.ranks.iter().map(|(id, rank)| (*id, rank.wait.as_ref())));
        if self.search.round != round {
            self.announce_search();
        }
        let idlers = self.jobs.ranks.iter().map(|(id, rank)| (*id, idler(rank, now)));
        match (deadlock, self.standstill.look(self.clock.elapsed(), idlers)) {
            (Some(deadlock), _) => self.judge_deadlock(deadlock),
            (None, Some(lengths)) => self.judge_standstill(lengths),
            (None, None) => {}
        }
    }

    fn judge_deadlock(&mut self, deadlock: Deadlock) {
        let death = self.describe_death();
        let is_wanted = self.jobs.ranks.values().any(|rank| rank.wait.as_ref().is_some_and(|wait| wait.wants_release));
        if (self.settings.mpi_check || is_wanted) && deadlock.is_new && death.is_none() {
            if self.settings.mpi_check && self.held_standstill.is_none() {
                self.held_standstill =
                    Some(self.with_table("no rank could go on here, until --check let its held calls return:"));
            }
            return self.release(true);
        }
        let report = self.with_table(&death.unwrap_or("deadlock: no rank can ever go on".into()));
        if self.settings.mpi_verdicts != "warn" {
            self.end(1, report);
        } else if deadlock.is_new {
            self.terminal.say(&format!("warning: {report}"));
        }
    }

    fn judge_standstill(&mut self, Lengths { still, quiet }: Lengths) {
        let waits = || self.jobs.ranks.values().filter_map(|rank| rank.wait.as_ref());
        let is_provable =
            waits().filter(|wait| !wait.has_other_threads && wait.round.is_some()).count() == self.jobs.ranks.len();
        if is_provable || still < PATIENCE {
            return;
        }
        let may_end = self.settings.mpi_verdicts != "warn" && waits().all(|wait| wait.round.is_some());
        if let Some(death) = self.describe_death().filter(|_| may_end) {
            return self.end(1, self.with_table(&death));
        }
        let hang_time = self.settings.mpi_hang_time;
        if quiet >= Duration::from_secs(hang_time) && !self.standstill.has_warned {
            self.standstill.has_warned = true;
            let headline = format!(
                "warning: likely deadlock: for {hang_time} s every rank has waited in MPI, and no other thread has run; \
                 the job goes on, as one still might"
            );
            self.terminal.say(&self.with_table(&headline));
        }
        // While all is quiet, the warning comes first, to show what the release ends.
        if self.settings.mpi_check && (self.standstill.has_warned || quiet < PATIENCE / 2) {
            self.release(false);
        }
    }

    fn release(&mut self, is_proven: bool) {
        self.search.release(is_proven);
        self.standstill.restart();
        self.announce_search();
    }

    fn describe_death(&self) -> Option<String> {
        let has_died = |rank: &RankState| rank.wait.as_ref().is_some_and(|wait| wait.has_died);
        let mut dead: Vec<RankId> =
            self.jobs.ranks.iter().filter(|(_, rank)| has_died(rank)).map(|(id, _)| *id).collect();
        let job = dead.first()?.job;
        dead.retain(|id| id.job == job);
        Some(format!("{} died of an uncaught exception, and the other ranks wait", self.jobs.name(&dead)))
    }

    fn with_table(&self, headline: &str) -> String {
        format!("{headline}\n{}", describe_ranks(&self.jobs, &self.planner.hosts, self.node.now(), None))
    }
}

fn idler(rank: &RankState, now: Duration) -> Option<Idler> {
    match &rank.wait {
        Some(wait) => {
            Some(Idler { stamp: wait.stamp, is_busy: wait.round.is_none() || wait.has_other_threads && wait.is_busy })
        }
        None => rank.polling(now).map(|polling| Idler { stamp: polling.stamp, is_busy: true }),
    }
}
