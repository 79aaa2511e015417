//! Agreement among the survivors, whoever dies meanwhile.
//!
//! First all ranks exchange their bits. Then each in turn imposes what it has on all others, so they agree from the turn
//! of the first survivor on. This takes p rounds of p messages, and needs every death to become known in the end.

use tutti_base::ProcessId;
use tutti_engine::{Channel, Delivery, Envelope, Pattern, Pending};
use tutti_mem::Region;

use crate::port::until;
use crate::team::CollectiveGroup;

/// The bitwise AND of the `bits` of all survivors, and perhaps of some ranks that have died. `tag` tells apart the
/// agreements of one team, which must be one group. `unheard` marks in the bits a rank that died without giving any.
pub async fn agree(
    team: &CollectiveGroup,
    tag: u32,
    mut bits: Vec<u8>,
    has_failed: impl Fn(ProcessId) -> bool,
    unheard: impl Fn(&mut [u8], u32),
) -> Vec<u8> {
    let (engine, context, me) = (&team.process().engine, team.context().on_channel(Channel::Recovery), team.rank());
    let others = || (0..).zip(team.group().processes()).filter(|(rank, _)| *rank != me);
    let tell_all = |bits: &[u8]| {
        let (data, envelope) = (Region::copy_of(bits).into(), Envelope::new(context, me, tag));
        for (_, process) in others().filter(|(_, process)| !has_failed(*process)) {
            // A peer that cannot be reached is one whose death will be announced.
            if let Ok(Some(ticket)) = engine.send(process, envelope, 0, &data, Delivery::Standard) {
                engine.detach(ticket);
            }
        }
    };
    let (len, has_failed) = (bits.len(), &has_failed);
    let hear = |rank: u32| {
        let (theirs, process) = (Region::scratch(len), team.group().process(rank));
        let ticket = engine.receive(Pattern::new(context, Some(rank), Some(tag)), theirs.clone().into());
        let mut pending = Pending::new(engine, Some(ticket));
        until(move || match pending.test() {
            Some(outcome) => Some((outcome.error.is_none() && outcome.len == len).then(|| theirs.view().to_vec())),
            None => has_failed(process).then_some(None),
        })
    };
    tell_all(&bits);
    let mut silent = Vec::new();
    for (rank, _) in others() {
        match hear(rank).await {
            Some(theirs) => bits.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours &= theirs),
            None => {
                unheard(&mut bits, rank);
                silent.push(rank);
            }
        }
    }
    for leader in (0..team.size()).filter(|leader| !silent.contains(leader)) {
        if leader == me {
            tell_all(&bits);
        } else if let Some(theirs) = hear(leader).await {
            bits = theirs;
        }
    }
    bits
}
