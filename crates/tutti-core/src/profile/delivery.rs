//! Starts a profile, and in the end hands it to Tutti's launcher, or else to rank 0, which prints it.

use std::pin::pin;
use std::time::{Duration, Instant};

use tutti_base::{Instrument, Result};
use tutti_boot::pmi::{MAX_VALUE, hex};
use tutti_boot::{Launch, reporter};
use tutti_coll::{CollectiveGroup, ProcessContext};
use tutti_engine::{poll_once, say};
use tutti_settings::Settings;

use super::arrivals::Arrivals;
use super::calls::{PROFILE, Profile, end_call};
use super::totals::{Totals, now};
use crate::internal_messages;

/// All ranks are in their last call by then, so only one that keeps no profile takes longer.
const PATIENCE: Duration = Duration::from_secs(30);
/// Makes the context in which rank 0 collects.
const SALT: u64 = u64::from_be_bytes(*b"profiles");

/// Polls until it is given `true`.
type Wait<'a> = &'a dyn Fn(&mut dyn FnMut() -> bool);

pub(crate) fn start(launch: &Launch, settings: &Settings) {
    if launch.native().is_none() && launch.rank() == 0 && !reporter::is_available() {
        say(&format!("warning: no profile will be shown, since {}", reporter::NO_COMMAND));
    }
    let totals = Totals::new(launch.job(), launch.size(), !settings.mpi_profile_timeline.is_empty());
    *PROFILE.lock() = Some(Box::new(Profile { totals, arrivals: None }));
    Instrument::Profile.switch(true);
}

/// All ranks will call [`finish_together`].
pub(crate) fn watch_collectives(process: &ProcessContext) {
    if let Some(profile) = &mut *PROFILE.lock() {
        profile.arrivals = Some(Arrivals::new(process.me()));
    }
}

fn stop() -> Option<Box<Profile>> {
    if !Instrument::Profile.is_on() {
        return None;
    }
    end_call();
    Instrument::Profile.switch(false);
    PROFILE.lock().take()
}

/// All ranks of the `world` have made their last calls.
#[cold]
pub(crate) fn finish_together(launch: &Launch, world: &CollectiveGroup, wait: Wait) {
    let Some(mut profile) = stop() else { return };
    let ended = now();
    let deadline = Instant::now() + PATIENCE;
    if let Some(arrivals) = &mut profile.arrivals {
        arrivals.close();
        wait(&mut || arrivals.advance(&mut profile.totals) || Instant::now() > deadline);
    }
    let requests = requests(launch, profile.totals, ended);
    if let Some(launcher) = launch.native() {
        return requests.lines().for_each(|request| launcher.tell(request));
    }
    let group = world.duplicate(world.context().derive(SALT));
    let mut collecting = pin!(collect(&group, requests));
    let mut collected = None;
    wait(&mut || {
        collected = poll_once(collecting.as_mut());
        collected.is_some() || Instant::now() > deadline + PATIENCE
    });
    match collected {
        Some(Ok(all)) if launch.rank() == 0 => print(all, world.process().settings(), true),
        Some(Ok(_)) => {}
        Some(Err(error)) => say(&format!("warning: the profile is lost: {}", error.message())),
        None => say("warning: there is no profile, since not all ranks have set mpi_profile"),
    }
}

/// For a process with sessions alone, or in a job that survives failures.
#[cold]
pub(crate) fn finish_alone(launch: &Launch, settings: &Settings) {
    let Some(profile) = stop() else { return };
    let requests = requests(launch, profile.totals, now());
    match launch.native() {
        Some(launcher) => requests.lines().for_each(|request| launcher.tell(request)),
        None => {
            if launch.rank() == 0 && launch.size() > 1 {
                say("these ranks do not end together, so each prints its own profile, and only rank 0 writes files");
            }
            print(requests, settings, launch.rank() == 0);
        }
    }
}

/// Lines for the launcher, each of which carries many of the profile's.
fn requests(launch: &Launch, totals: Totals, ended: u64) -> String {
    let mut requests = String::new();
    let mut lines = totals.into_lines(ended).into_iter().peekable();
    let mut message = String::new();
    while let Some(line) = lines.next() {
        message += &line;
        message.push('\n');
        if lines.peek().is_none_or(|next| message.len() + next.len() >= MAX_VALUE) {
            let message = hex(std::mem::take(&mut message).as_bytes());
            requests += &format!("cmd=profile rank={} message={message}\n", launch.rank());
        }
    }
    requests
}

/// Rank 0 gets the text of all.
async fn collect(group: &CollectiveGroup, mut text: String) -> Result<String> {
    let engine = &group.process().engine;
    let members = group.membership();
    if members.rank != 0 {
        internal_messages::send(engine, members.group.process(0), members.envelope(0), text.as_bytes()).await?;
        return Ok(String::new());
    }
    for _ in 1..members.size() {
        let (_, bytes) = internal_messages::receive(engine, members.pattern(None, None)).await?;
        text += &String::from_utf8_lossy(&bytes.view().to_vec());
    }
    Ok(text)
}

fn print(mut requests: String, settings: &Settings, writes_files: bool) {
    let path = |path: &str| if writes_files { hex(path.as_bytes()) } else { String::new() };
    requests += &format!(
        "cmd=show page={} timeline={}\n",
        path(&settings.mpi_profile_html),
        path(&settings.mpi_profile_timeline)
    );
    reporter::print(&requests);
}
