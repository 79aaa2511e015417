//! Starts and ends `--check`, `--record`, `--replay` and `--shuffle`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tutti_base::{Instrument, Result, ensure, error};
use tutti_boot::Launch;
use tutti_check::{Stamp, findings, place_of};
use tutti_engine::{Channel, ContextId, Outcome, Pattern, say};
use tutti_replay::{Call, journal, shuffle};
use tutti_settings::Settings;

use crate::runtime::Runtime;

/// At the end, the comparisons of calls that some rank has never made are given up after this time.
const LAST_COMPARISONS_TIME: Duration = Duration::from_secs(2);
/// A rank reports so many of the messages that it has never received.
const MAX_UNRECEIVED: usize = 16;

impl Runtime {
    pub(crate) fn start_instruments(launch: &Launch, settings: &Settings) -> Result {
        if settings.mpi_check && !Instrument::Check.switch(true) && launch.rank() == 0 {
            if settings.mpi_ft_enable {
                say("with mpi_ft_enable, --check compares no collectives and no one-sided calls");
            }
            if launch.is_foreign() {
                say("only under Tutti's mpiexec can --check find calls that rely on buffering");
            }
        }
        let seed = u64::try_from(settings.mpi_shuffle).ok();
        let Settings { mpi_record: record, mpi_replay: replay, .. } = settings;
        if record.is_empty() && replay.is_empty() && seed.is_none() {
            return Ok(());
        }
        ensure!(
            replay.is_empty() || record.is_empty() && seed.is_none(),
            Arg,
            "a replay can be neither recorded nor shuffled"
        );
        if let Some(seed) = seed {
            shuffle::start(seed, launch.rank());
        }
        let is_spawned = launch.native().is_some_and(|launcher| launcher.parent.is_some());
        let started = match (record.as_str(), replay.as_str()) {
            ("", "") => Ok(()),
            _ if is_spawned && launch.rank() > 0 => Ok(()),
            _ if is_spawned => {
                say("warning: a spawned job is no part of a record, so timing decides its outcomes");
                Ok(())
            }
            (path, "") => journal::start_recording(path, launch.job().to_bits(), launch.rank(), launch.size()),
            (_, path) => journal::start_replay(path, launch.rank(), launch.size()),
        };
        started.map_err(|problem| error!(Other, "{problem}"))?;
        Instrument::Journal.switch(true);
        Instrument::Shuffle.switch(seed.is_some());
        Ok(())
    }

    /// The program has called its last finalize. A departure must show before that waits for other ranks.
    pub(crate) fn end_journal(&self) {
        Instrument::Shuffle.switch(false);
        if Instrument::Journal.switch(false) {
            self.next_outcome(Call::Finalize, false);
            journal::note(Call::Finalize, Vec::new());
        }
    }

    /// All ranks that this one can wait for have made their last calls.
    #[cold]
    pub(crate) fn settle_check(&self) {
        let began = Instant::now();
        let is_over = || Arc::strong_count(&self.check.comparisons) == 1 || began.elapsed() > LAST_COMPARISONS_TIME;
        while !is_over() {
            self.progress();
            std::thread::yield_now();
        }
        self.check.forget_released_sends(self.engine());
    }

    /// Reports and discards the program's messages that have no receive, in the contexts that are `over`.
    #[cold]
    pub(crate) fn report_unreceived(&self, is_over: impl Fn(ContextId) -> bool) {
        let mut reports = 0..MAX_UNRECEIVED;
        self.progress();
        for (context, _) in self.engine().unexpected(Channel::User, usize::MAX) {
            let is_reported =
                |outcome: &Outcome| is_over(context) && self.directory.explain(context, outcome.clone()).is_some();
            let anything = Pattern::new(context, None, None);
            if !self.engine().probe(anything).is_some_and(|outcome| is_reported(&outcome)) {
                continue;
            }
            let Some(message) = self.engine().take_message(anything) else { continue };
            if reports.next().is_some()
                && let Some(unmatched) = self.directory.explain(context, message.describe())
            {
                let Outcome { len, tag, immediate, .. } = unmatched.outcome;
                let site = Stamp::from_bits(immediate).site;
                let origin = unmatched.sender_rank.map(|rank| place_of(self.launch.job().process(rank), site));
                let sender = unmatched.sender + &origin.unwrap_or_default();
                findings::report(
                    None,
                    &format!(
                        "a message of {len} bytes from {sender} with tag {tag} was never received{}",
                        unmatched.place
                    ),
                );
            }
            self.discard(message);
        }
    }
}
