//! Partitioned communication. Each partition is a message, whose tag is its number and whose immediate data is their count.

use std::ops::Range;
use std::sync::Arc;

use tutti_base::{Class, Result, ensure};
use tutti_coll::CollectiveGroup;
use tutti_datatype::{Buffer, Datatype};
use tutti_engine::{
    Channel, ContextId, Delivery, Envelope, OperationHandle, Outcome, Pattern, Pending, next_message, until,
};
use tutti_mem::Region;
use tutti_sys::Lock;

use crate::comm::{Comm, Concern, ReceiveFilter, Request};
use crate::tasks::TaskKind;

pub struct PartitionedSend {
    group: Arc<CollectiveGroup>,
    context: ContextId,
    to: u32,
    tag: u32,
    partitions: Vec<Buffer>,
    round: Lock<Round>,
}

#[derive(Default)]
struct Round {
    ready: Vec<bool>,
    missing: usize,
    handles: Vec<OperationHandle>,
}

pub struct PartitionedReceive {
    group: Arc<CollectiveGroup>,
    context: ContextId,
    from: u32,
    tag: u32,
    into: Buffer,
    /// The bytes of each partition that have not arrived.
    missing: Lock<Vec<usize>>,
    partitions: usize,
}

impl Comm {
    /// The nth send with a tag matches the nth receive, so both can name the pair's context.
    fn partition_context(&self, sending: bool, peer: u32, tag: u32) -> ContextId {
        let mut counts = self.partitioned.lock();
        let count = counts.entry((sending, peer, tag)).or_default();
        *count += 1;
        self.context().derive(u64::from(tag) << 32 | *count | 1 << 63).on_channel(Channel::Partitioned)
    }
}

impl PartitionedSend {
    pub fn new(comm: &Comm, partitions: Vec<Buffer>, to: u32, tag: u32) -> Arc<PartitionedSend> {
        tutti_check::ordering::note_unseen_order();
        let group = comm.collectives().clone();
        let context = comm.partition_context(true, to, tag);
        Arc::new(PartitionedSend { group, context, to, tag, partitions, round: Lock::default() })
    }

    pub fn start(self: &Arc<Self>, comm: &Arc<Comm>) -> Result<Request> {
        let this = self.clone();
        let count = self.partitions.len();
        let handles = if count == 0 { Vec::from_iter(self.send(0, &Buffer::EMPTY)?) } else { Vec::new() };
        *self.round.lock() = Round { ready: vec![false; count], missing: count, handles };
        Ok(Request::task(comm, Concern::Send { to: self.to, tag: self.tag }, TaskKind::Operation, async move {
            until(|| (this.round.lock().missing == 0).then_some(())).await;
            let engine = &this.group.process().engine;
            let handles = std::mem::take(&mut this.round.lock().handles);
            let sends: Vec<Pending> = handles.into_iter().map(|handle| Pending::new(engine, Some(handle))).collect();
            for send in sends {
                send.await.error.map_or(Ok(()), Err)?;
            }
            Ok(Outcome::default())
        }))
    }

    pub fn ready(&self, partition: usize) -> Result {
        let mut round = self.round.lock();
        let count = self.partitions.len();
        ensure!(partition < count, Arg, "there is no partition {partition} among {count}");
        ensure!(
            round.ready.get(partition) == Some(&false),
            Request,
            "partition {partition} is ready already, or the request is not started"
        );
        let handle = self.send(partition as u32, &self.partitions[partition])?;
        round.handles.extend(handle);
        round.ready[partition] = true;
        round.missing -= 1;
        self.group.process().engine.note_progress(self.context.lane());
        Ok(())
    }

    fn send(&self, partition: u32, data: &Buffer) -> Result<Option<OperationHandle>> {
        let to = self.group.peers().process(self.to);
        let envelope = Envelope::new(self.context, self.group.rank(), partition);
        self.group.process().engine.send(to, envelope, self.partitions.len() as u32, data, Delivery::Standard)
    }
}

impl PartitionedReceive {
    pub fn new(comm: &Comm, into: Buffer, partitions: usize, from: u32, tag: u32) -> Arc<PartitionedReceive> {
        tutti_check::ordering::note_unseen_order();
        let group = comm.collectives().clone();
        let context = comm.partition_context(false, from, tag);
        Arc::new(PartitionedReceive {
            group,
            context,
            from,
            tag,
            into,
            missing: Lock::new(vec![0; partitions]),
            partitions,
        })
    }

    pub fn start(self: &Arc<Self>, comm: &Arc<Comm>) -> Request {
        self.missing.lock().fill(self.partition_len().max(1));
        let this = self.clone();
        let concern = comm.concern(ReceiveFilter { rank: Some(self.from), tag: Some(self.tag) });
        Request::task(comm, concern, TaskKind::Operation, async move {
            let mut count = 0;
            let mut len = 0;
            loop {
                let outcome = this.receive_one().await?;
                count += 1;
                len += outcome.len;
                if count >= outcome.immediate {
                    this.missing.lock().fill(0);
                    ensure!(
                        len <= this.into.len(),
                        Truncate,
                        "rank {} sent {len} bytes, but the buffer holds {}",
                        this.from,
                        this.into.len()
                    );
                    return Ok(Outcome { source: this.from, tag: this.tag, len, ..Outcome::default() });
                }
            }
        })
    }

    pub fn has_arrived(&self, partition: usize) -> Result<bool> {
        ensure!(partition < self.partitions, Arg, "there is no partition {partition} among {}", self.partitions);
        Ok(self.missing.lock()[partition] == 0)
    }

    fn partition_len(&self) -> usize {
        self.into.len() / self.partitions.max(1)
    }

    async fn receive_one(&self) -> Result<Outcome> {
        let engine = &self.group.process().engine;
        let message = next_message(engine, Pattern::new(self.context, Some(self.from), None)).await;
        let sent = message.describe();
        let start = self.into.len().min(sent.tag as usize * sent.len);
        let len = sent.len.min(self.into.len() - start);
        let in_place = self.into.items(start as isize, len, &Datatype::BYTE);
        let place = in_place.clone().unwrap_or_else(|| Region::scratch(len).into());
        let outcome = Pending::new(engine, Some(engine.receive_message(message, place.clone()))).await;
        outcome.error.filter(|error| error.class() != Class::Truncate).map_or(Ok(()), Err)?;
        if in_place.is_none() {
            self.into.unpack(start, place.packed().view());
            self.into.device_status()?;
        }
        self.mark(start..start + len);
        Ok(sent)
    }

    fn mark(&self, bytes: Range<usize>) {
        let mut missing = self.missing.lock();
        let each = self.partition_len().max(1);
        for partition in bytes.start / each..bytes.end.div_ceil(each) {
            let overlap = bytes.end.min((partition + 1) * each) - bytes.start.max(partition * each);
            missing[partition] = missing[partition].saturating_sub(overlap);
        }
    }
}
