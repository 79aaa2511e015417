//! Starts the components that must talk to start. Each is kept only if it has started on all members.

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
        let are_preferred = process.rules.prefer_areas() && self.subgroups().is_none() && !is_watched;
        Ok(self.components.areas.set(Box::new(Areas { blocking, immediate, are_preferred })).is_ok())
    }

    async fn set_up_ucc(&self) -> Result {
        let process = self.process();
        let library = process.ucc.get_or_init(|| match Ucc::open(&process.settings().coll_ucc_library) {
            Ok(library) => Some(library),
            Err(cause) => {
                if process.me().rank() == 0 {
                    say(&format!("warning: going on without UCC: {cause}; coll_ucc_library gives its path"));
                }
                None
            }
        });
        let [do_all_have_it] = self.vote([library.is_some()]).await?;
        let Some(library) = library.clone().filter(|_| do_all_have_it) else { return Ok(()) };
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
        let allgather = async |mine: Region, all: Region| {
            let allgather = Collective::Allgather { mine: Some(mine.into()), all: Blocks::Even(all.into()) };
            self.perform(allgather).await.map_err(|error| error.message().to_owned())
        };
        while !team.advance(allgather).await? {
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
