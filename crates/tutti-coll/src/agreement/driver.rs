//! Runs the protocol on the engine.

use tutti_base::ProcessId;
use tutti_engine::{Channel, Delivery, Engine, Envelope, Membership, Pattern, Pending, until};
use tutti_mem::Region;

use super::protocol::{Agreement, Ballot, Message};

/// Merges the ballots of all survivors, and perhaps of some ranks that have died.
///
/// `tag` tells apart the agreements of one `group`. `failed` gives the processes that are known to have failed so far.
pub async fn agree(
    engine: &Engine,
    group: &Membership,
    tag: u32,
    ballot: Ballot,
    failed: impl Fn() -> Vec<ProcessId>,
) -> Ballot {
    let context = group.context.on_channel(Channel::Recovery);
    let mut agreement = Agreement::new(group.rank, group.size(), ballot);
    // A sender may die in the middle of a message, so none is waited for alone.
    let mut arriving = Vec::new();
    until(|| {
        agreement.on_failures(failed().into_iter().filter_map(|process| group.group.rank_of(process)));
        while let Some(message) = engine.take_message(Pattern::new(context, None, Some(tag))) {
            let bytes = Region::scratch(message.describe().len.min(Message::max_len(group.size())));
            arriving.push((Pending::new(engine, Some(engine.receive_message(message, bytes.clone().into()))), bytes));
        }
        arriving.retain_mut(|(receive, bytes)| {
            let Some(outcome) = receive.test() else { return true };
            if outcome.error.is_none()
                && let Some(message) = Message::decode(&bytes.view().to_vec(), group.rank, group.size())
            {
                agreement.on_message(outcome.source, message);
            }
            false
        });
        for (to, message) in agreement.outbox.drain(..) {
            let data = Region::copy_of(&message.encode()[..]).into();
            let envelope = Envelope::new(context, group.rank, tag);
            // A peer that cannot be reached is one whose death will be announced.
            if let Ok(Some(handle)) = engine.send(group.group.process(to), envelope, 0, &data, Delivery::Standard) {
                engine.detach(handle);
            }
        }
        agreement.result().cloned()
    })
    .await
}
