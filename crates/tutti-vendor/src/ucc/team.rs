//! A team, which is UCC's communicator, and the collectives that run on it.

use std::ptr::null_mut;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use tutti_mem::Region;

use super::call::UccCall;
use super::context::{Ucc, check};
use super::out_of_band::OutOfBand;
use super::sys;
use crate::header::Extensible;

pub struct UccTeam(Arc<Team>);

/// Requests share it, so that even one that is leaked never outlives it.
struct Team {
    ucc: Arc<Ucc>,
    /// It is valid while the context is open.
    handle: sys::ucc_team_h,
    number: u64,
    rank: u32,
    size: u32,
    out_of_band: Arc<OutOfBand>,
    /// Set once making the team has ended.
    creation: OnceLock<Result<(), String>>,
}

// SAFETY: the handle is used only under the context's lock.
unsafe impl Send for Team {}
// SAFETY: as for `Send`.
unsafe impl Sync for Team {}

impl UccTeam {
    /// It can be used once [`UccTeam::advance`] has said so.
    pub fn new(ucc: Arc<Ucc>, rank: u32, size: u32) -> Result<UccTeam, String> {
        if rank >= size {
            return Err(format!("rank {rank} is not in a team of {size}"));
        }
        let out_of_band = Arc::new(OutOfBand::new(size));
        // SAFETY: the structure is integers, pointers and optional functions.
        let mut parameters = unsafe { Extensible::<sys::ucc_team_params>::zeroed() };
        let fields = &mut parameters.fields;
        fields.mask = sys::UCC_TEAM_PARAM_FIELD_EP | sys::UCC_TEAM_PARAM_FIELD_EP_RANGE | sys::UCC_TEAM_PARAM_FIELD_OOB;
        fields.ep = rank.into();
        fields.ep_range = sys::UCC_COLLECTIVE_EP_RANGE_CONTIG;
        fields.oob = out_of_band.callbacks(rank);

        let mut handle = null_mut();
        let mut context = ucc.lock();
        context.check_open()?;
        let mut contexts = [context.handle];
        // SAFETY: the team keeps the context and what the callbacks point to.
        let status = unsafe {
            (context.functions.ucc_team_create_post)(contexts.as_mut_ptr(), 1, parameters.as_mut_ptr(), &mut handle)
        };
        check("ucc_team_create_post", status)?;
        context.teams_made += 1;
        let number = context.teams_made;
        context.teams.insert(number, handle);
        drop(context);
        Ok(UccTeam(Arc::new(Team { ucc, handle, number, rank, size, out_of_band, creation: OnceLock::new() })))
    }

    /// Works on making the team, and says whether that is done. `gather` must fill its second region from the first
    /// ones of all members.
    pub async fn advance(
        &self,
        gather: impl AsyncFnOnce(Region, Region) -> Result<(), String>,
    ) -> Result<bool, String> {
        let team = &self.0;
        team.out_of_band.serve(gather).await?;
        let context = team.ucc.lock();
        context.check_open()?;
        if team.creation.get().is_none() {
            context.progress();
            // SAFETY: the team is still being made.
            let status = unsafe { (context.functions.ucc_team_create_test)(team.handle) };
            if status > sys::UCC_OK {
                return Ok(false);
            }
            team.creation.get_or_init(|| check("ucc_team_create_test", status));
        }
        team.creation.wait().clone()?;
        Ok(true)
    }

    /// Whether its context has not ended.
    pub fn is_open(&self) -> bool {
        self.0.ucc.is_open()
    }

    /// `None` if UCC has no algorithm for the call.
    pub fn start(&self, call: UccCall) -> Result<Option<UccRequest>, String> {
        let team = &self.0;
        if team.creation.get() != Some(&Ok(())) {
            return Err("the team has not been made".into());
        }
        let mut arguments = call.arguments(team.rank, team.size)?;
        let mut handle = null_mut();
        let mut context = team.ucc.lock();
        context.check_open()?;
        // SAFETY: the arguments stay within the call's regions, which the request keeps until it is complete.
        unsafe {
            let status = (context.functions.ucc_collective_init)(arguments.as_mut_ptr(), &mut handle, team.handle);
            if status == sys::UCC_ERR_NOT_SUPPORTED {
                return Ok(None);
            }
            check("ucc_collective_init", status)?;
            check("ucc_collective_post", (context.functions.ucc_collective_post)(handle)).inspect_err(|_| {
                (context.functions.ucc_collective_finalize)(handle);
            })?;
        }
        context.requests += 1;
        Ok(Some(UccRequest { team: team.clone(), handle, _call: call }))
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.ucc.lock().destroy_team(self.number);
    }
}

/// UCC cannot cancel a collective, so dropping this waits for its end.
pub struct UccRequest {
    team: Arc<Team>,
    handle: sys::ucc_coll_req_h,
    _call: UccCall,
}

// SAFETY: the handle is used only under the context's lock.
unsafe impl Send for UccRequest {}
// SAFETY: as for `Send`.
unsafe impl Sync for UccRequest {}

impl UccRequest {
    /// `None` while it is under way.
    pub fn poll(&self) -> Option<Result<(), String>> {
        let context = self.team.ucc.lock();
        context.progress();
        // SAFETY: the request is alive. This is the inline function `ucc_collective_test`.
        let status = unsafe { AtomicI32::from_ptr(&raw mut (*self.handle).status).load(Relaxed) };
        if status > sys::UCC_OK { None } else { Some(check("a collective", status)) }
    }
}

impl Drop for UccRequest {
    fn drop(&mut self) {
        while self.poll().is_none() {}
        let mut context = self.team.ucc.lock();
        context.requests -= 1;
        // SAFETY: it is complete.
        unsafe { (context.functions.ucc_collective_finalize)(self.handle) };
    }
}
