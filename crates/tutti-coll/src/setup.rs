//! Starts the components that must talk to start. Each is kept only if it has started on all members.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::Result;
use tutti_datatype::{Basic, Op, Reducer};
use tutti_engine::{Topic, say, until};
use tutti_mem::Region;
use tutti_shm::{Block, CollectiveArea};
use tutti_vendor::{Ucc, UccTeam};

use crate::area::Area;
use crate::args::{Blocks, Collective, Reduction, Root};
use crate::chunking::MAX_MEMBERS;
use crate::group::{Areas, CollectiveGroup};
use crate::rules::Component;
use crate::ucc::stay_awake;

/// So many blocking calls go without areas, so that a short-lived communicator never pays for them.
const CALLS_BEFORE_SETUP: u32 = 8;
/// Bounds the memory of a program that keeps many communicators. The others use messages.
const MAX_AREAS: u32 = 128;

impl CollectiveGroup {
    /// Whether to run [`CollectiveGroup::set_up`] first. Each blocking call of the program asks this once.
    #[inline]
    pub fn needs_setup(&self) -> bool {
        let calls = self.components.early_calls.load(Relaxed);
        if calls > CALLS_BEFORE_SETUP {
            return false;
        }
        self.components.early_calls.store(calls + 1, Relaxed);
        calls == if self.process().rules.uses(Component::Ucc) { 0 } else { CALLS_BEFORE_SETUP }
    }

    pub async fn set_up(&self) -> Result {
        let rules = &self.process().rules;
        let mut unvisited = vec![self];
        let mut has_areas = false;
        // Inner groups come before their leaders on every member, so no two wait for each other.
        while let Some(group) = unvisited.pop() {
            if group.is_inter() || group.size() == 1 {
                continue;
            }
            if rules.uses(Component::Sm) && group.is_on_one_host() && group.size() <= MAX_MEMBERS {
                has_areas |= group.set_up_areas().await?;
            }
            if rules.uses(Component::Ucc) {
                group.set_up_ucc().await?;
            }
            if let Some(subgroups) = group.subgroups() {
                unvisited.extend(&subgroups.leaders);
                unvisited.push(&subgroups.inner);
            }
        }
        self.components.uses_areas.store(has_areas, Relaxed);
        Ok(())
    }

    /// The first rank allocates a block for both areas.
    async fn set_up_areas(&self) -> Result<bool> {
        let process = self.process();
        let config = process.engine.config();
        let area_len = CollectiveArea::bytes(self.size());
        let allocated =
            if self.rank() == 0 { Block::allocate(&config.segment, 2 * area_len, self.size()).ok() } else { None };
        let mut offset = allocated.as_ref().map_or(0, Block::offset).to_ne_bytes();
        let message = Region::copy_of(&offset[..]);
        self.perform(Collective::Bcast { data: message.clone().into(), root: Root::Rank(0) }).await?;
        message.view().read(0, &mut offset);
        let block = match (allocated, u64::from_ne_bytes(offset)) {
            (None, offset @ 1..) => Block::attach(&config.segment, offset, 2 * area_len).ok(),
            (allocated, _) => allocated,
        };
        let is_ready = block.is_some() && process.areas.load(Relaxed) < MAX_AREAS;
        let [are_all_ready, have_all_cores] = self.vote([is_ready, !config.is_oversubscribed]).await?;
        let Some(block) = block.filter(|_| are_all_ready).map(Block::into_region) else { return Ok(false) };
        let [blocking, immediate] = [0, area_len]
            .map(|start| Area::new(process.clone(), self.membership(), block.slice(start, area_len), !have_all_cores));
        let is_watched = config.settings.coll_base_verbose > 0 || config.tracer.is_on(Topic::Collective);
        let is_watched = is_watched || config.settings.mpi_check;
        let are_preferred = process.rules.prefer_areas() && self.subgroups().is_none() && !is_watched;
        Ok(self.components.areas.set(Box::new(Areas { blocking, immediate, are_preferred })).is_ok())
    }

    /// Makes the context that all teams of UCC share. The group must be the whole job.
    pub async fn open_ucc(&self) -> Result {
        let process = self.process();
        if self.size() == 1 {
            return Ok(());
        }
        // A rank may fail at any step, so each step begins with a vote, which such a rank takes part in once.
        let has_any_failed = AtomicBool::new(false);
        let gather = async |mine: Region, all: Region| {
            if !matches!(self.vote([true]).await, Ok([true])) {
                has_any_failed.store(true, Relaxed);
                return Err(String::new());
            }
            self.gather_for_ucc(mine, all).await
        };
        let opened =
            Ucc::open(&process.settings().coll_ucc_library, (self.rank(), self.size()), gather, || self.idle());
        let has_failed_here = opened.is_err() && !has_any_failed.load(Relaxed);
        if !has_any_failed.load(Relaxed) && self.vote([opened.is_ok()]).await? == [true] {
            process.ucc.get_or_init(|| opened.expect("all have opened it"));
            return Ok(());
        }
        let is_first = self.rank() == 0;
        let [is_first_sound] = self.vote([!(is_first && has_failed_here)]).await?;
        if let Err(cause) = opened
            && has_failed_here
            && (is_first || is_first_sound)
        {
            say(&format!("warning: going on without UCC: {cause}; coll_ucc_library gives its path"));
        }
        Ok(())
    }

    /// Ends UCC, together with the other ranks of the job.
    pub fn close_ucc(&self) {
        if let Some(library) = self.process().ucc.get() {
            library.close(async |mine, all| self.gather_for_ucc(mine, all).await, || self.idle());
        }
    }

    /// What a thread does while UCC keeps it in a loop of its own.
    fn idle(&self) {
        self.process().engine.progress();
        std::thread::yield_now();
    }

    async fn gather_for_ucc(&self, mine: Region, all: Region) -> Result<(), String> {
        let allgather = Collective::Allgather { mine: Some(mine.into()), all: Blocks::Even(all.into()) };
        self.perform(allgather).await.map_err(|error| error.message().to_owned())
    }

    async fn set_up_ucc(&self) -> Result {
        let process = self.process();
        let is_one_job = self.group().processes().all(|member| member.job() == process.me().job());
        let library = process.ucc.get().filter(|library| is_one_job && library.is_open());
        let [do_all_have_it] = self.vote([library.is_some()]).await?;
        let Some(library) = library.filter(|_| do_all_have_it).cloned() else { return Ok(()) };
        let team = match UccTeam::new(library, self.rank(), self.size()) {
            Ok(team) => self.connect_ucc(&team).await.ok().map(|()| team),
            Err(_) => None,
        };
        if let ([true], Some(team)) = (self.vote([team.is_some()]).await?, team) {
            self.components.ucc.get_or_init(|| team);
        }
        Ok(())
    }

    async fn connect_ucc(&self, team: &UccTeam) -> Result<(), String> {
        while !team.advance(async |mine, all| self.gather_for_ucc(mine, all).await).await? {
            stay_awake(&self.process().engine);
            let mut has_yielded = false;
            until(|| std::mem::replace(&mut has_yielded, true).then_some(())).await;
        }
        Ok(())
    }

    /// For each question, whether all members say yes.
    async fn vote<const N: usize>(&self, answers: [bool; N]) -> Result<[bool; N]> {
        let mut bytes = answers.map(u8::from);
        let votes = Region::copy_of(&bytes[..]);
        let reducer = Reducer::new(Op::Band, &Basic::Byte.into())?;
        self.perform(Collective::Allreduce(Reduction { send: None, receive: votes.clone().into(), reducer })).await?;
        votes.view().read(0, &mut bytes);
        Ok(bytes.map(|byte| byte == 1))
    }
}
