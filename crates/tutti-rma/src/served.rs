//! Windows whose operations travel as messages to a task at the target.
//!
//! A request is six words (what to do, the tag to answer with, the offset, the count, and the lengths of the answer and
//! of the datatype), the datatype, and the origin's data. The task finishes each before it takes the next, so any answer
//! proves that all earlier operations are complete at both ends.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use tutti_base::{Error, Result, ensure, error};
use tutti_core::{CollectiveGroup, Comm, Delivery, Outcome, ReceiveFilter, Request, internal_messages};
use tutti_datatype::{Buffer, Datatype};
use tutti_engine::{Envelope, MAX_TAG, Pattern, Pending};
use tutti_mem::Region;
use tutti_sys::Lock;

use crate::window::Exposed;
use crate::{Access, Action, LockKind, Target};

/// Tags below this are for the epochs' own messages.
const REQUEST_TAG: u32 = 2;
const HEADER_BYTES: usize = 48;

// What to do. Any other number is the code of an action.
const FLUSH: u64 = 3;
const LOCK_SHARED: u64 = 4;
const LOCK_EXCLUSIVE: u64 = 5;
const UNLOCK: u64 = 6;

pub(crate) struct Served {
    _service: Request,
    origin: Lock<Origin>,
}

#[derive(Default)]
struct Origin {
    last_tag: u32,
    /// For each target, how many operations have been sent, and how many of those are known to be complete.
    counts: HashMap<u32, (u64, u64)>,
    /// For each target, the last answer that is expected, with the number of its operation.
    answers: HashMap<u32, (u64, Request)>,
}

impl Served {
    pub(crate) fn start(comm: &Arc<Comm>, exposed: Arc<Exposed>) -> Served {
        Served { _service: comm.start(false, serve(comm.collectives().clone(), exposed)), origin: Lock::default() }
    }

    /// Sends a request whose header lacks only its tag, and gives the receive of the answer if there is to be one.
    fn request(
        &self,
        comm: &Arc<Comm>,
        rank: u32,
        mut header: [u64; 6],
        body: (&[u8], &Buffer),
        answer: Option<Buffer>,
    ) -> Result<Option<Request>> {
        let mut origin = self.origin.lock();
        origin.last_tag = origin.last_tag.max(REQUEST_TAG) % (MAX_TAG - 1) + 1;
        let tag = origin.last_tag.max(REQUEST_TAG + 1);
        drop(origin);
        header[1] = tag.into();
        let message = Region::scratch(HEADER_BYTES + body.0.len() + body.1.len());
        message.span().write(0, &[&internal_messages::to_bytes(&header), body.0].concat());
        body.1.pack(0, message.span().slice(HEADER_BYTES + body.0.len(), body.1.len()));
        let answer = answer.map(|into| comm.start_receive(into, ReceiveFilter { rank: Some(rank), tag: Some(tag) }));
        if let Some(send) = comm.start_send(&message.into(), rank, REQUEST_TAG, 0, Delivery::Standard)? {
            send.detach();
            comm.runtime().progress(); // or copies would pile up
        }
        Ok(answer)
    }

    pub(crate) fn access(
        &self,
        comm: &Arc<Comm>,
        access: &Access,
        target: Target,
        wants_request: bool,
    ) -> Result<Option<Request>> {
        let (mut datatype, answer) = (Vec::new(), Some(access.result.clone()).filter(|it| !it.is_empty()));
        target.datatype.encode(&mut datatype);
        let header = [
            access.action.code(),
            0,
            target.displacement as u64,
            target.count as u64,
            access.result.len() as u64,
            datatype.len() as u64,
        ];
        let earlier = self.origin.lock().counts.get(&target.rank).map_or(0, |counts| counts.0);
        let mut answer = self.request(comm, target.rank, header, (&datatype, &access.origin), answer)?;
        let mut origin = self.origin.lock();
        origin.counts.entry(target.rank).or_default().0 += 1;
        if let Some(answer) = answer.take_if(|_| !wants_request) {
            origin.answers.insert(target.rank, (earlier + 1, answer)).into_iter().for_each(|(_, older)| older.detach());
        }
        Ok(answer)
    }

    /// Sends a request to each rank, and waits for the answers. One that is not empty is the text of an error.
    fn ask(&self, comm: &Arc<Comm>, code: u64, ranks: impl Iterator<Item = u32>) -> Result {
        let ask = |rank| {
            let (text, sent) = (Region::scratch(200), self.origin.lock().counts.get(&rank).map(|counts| counts.0));
            let answer =
                self.request(comm, rank, [code, 0, 0, 0, 0, 0], (&[], &Buffer::EMPTY), Some(text.clone().into()))?;
            Ok((rank, sent, text, answer))
        };
        for (rank, sent, text, answer) in ranks.map(ask).collect::<Result<Vec<_>>>()? {
            let Outcome { len, error, .. } = answer.map(|mut it| it.wait()).unwrap_or_default();
            self.origin.lock().counts.entry(rank).and_modify(|counts| counts.1 = counts.1.max(sent.unwrap_or(0)));
            ensure!(
                len == 0,
                RmaRange,
                "on rank {rank}: {}",
                String::from_utf8_lossy(&text.view().slice(0, len).to_vec())
            );
            error.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    pub(crate) fn flush(&self, comm: &Arc<Comm>, ranks: std::ops::Range<u32>) -> Result {
        let answers = Vec::from_iter(self.origin.lock().answers.extract_if(|rank, _| ranks.contains(rank)));
        for (rank, (number, mut answer)) in answers {
            // After a failure, answers are empty until a flush has reported it.
            if let Outcome { len: 1.., error: None, .. } = answer.wait() {
                self.origin.lock().counts.entry(rank).and_modify(|counts| counts.1 = counts.1.max(number));
            }
        }
        let is_due =
            |(rank, counts): (&u32, &(u64, u64))| (ranks.contains(rank) && counts.0 > counts.1).then_some(*rank);
        let due: Vec<u32> = self.origin.lock().counts.iter().filter_map(is_due).collect();
        self.ask(comm, FLUSH, due.into_iter())
    }

    pub(crate) fn lock(&self, comm: &Arc<Comm>, rank: u32, kind: LockKind) -> Result {
        self.ask(comm, if kind == LockKind::Exclusive { LOCK_EXCLUSIVE } else { LOCK_SHARED }, [rank].into_iter())
    }

    pub(crate) fn unlock(&self, comm: &Arc<Comm>, ranks: std::ops::Range<u32>) -> Result {
        self.ask(comm, UNLOCK, ranks)
    }
}

async fn serve(team: Arc<CollectiveGroup>, exposed: Arc<Exposed>) -> Result<Outcome> {
    let engine = &team.process().engine;
    let answer = async |rank: u32, tag: u64, data: Buffer| {
        let envelope = Envelope::new(team.context(), team.rank(), tag as u32);
        // An origin that cannot be reached has died, which concerns only those who wait for it.
        if let Ok(ticket) = engine.send(team.group().process(rank), envelope, 0, &data, Delivery::Standard) {
            Pending::new(engine, ticket).await;
        }
    };
    let (mut holders, mut is_exclusive, mut waiting) = (0u32, false, VecDeque::new());
    let mut failures: HashMap<u32, Error> = HashMap::new();
    loop {
        let (rank, message) =
            internal_messages::receive(engine, Pattern::new(team.context(), None, Some(REQUEST_TAG))).await?;
        let header = internal_messages::to_words(&message.view().slice(0, HEADER_BYTES.min(message.len())).to_vec());
        let Ok(header @ [code, tag, _, _, wanted, _]) = <[u64; 6]>::try_from(header) else { continue };
        match code {
            LOCK_SHARED | LOCK_EXCLUSIVE => waiting.push_back((rank, tag, code == LOCK_EXCLUSIVE)),
            FLUSH | UNLOCK => {
                holders = holders.saturating_sub((code == UNLOCK).into());
                let text = failures.remove(&rank).map(|error| format!("{:.150}", error.message())).unwrap_or_default();
                answer(rank, tag, Region::copy_of(text.as_bytes()).into()).await;
            }
            _ => {
                let result = perform(header, &message, &exposed).unwrap_or_else(|error| {
                    failures.insert(rank, error);
                    Buffer::EMPTY
                });
                if wanted > 0 {
                    answer(rank, tag, if failures.contains_key(&rank) { Buffer::EMPTY } else { result }).await;
                }
            }
        }
        while let Some(&(rank, tag, exclusive)) =
            waiting.front().filter(|next| holders == 0 || !is_exclusive && !next.2)
        {
            (holders, is_exclusive) = (holders + 1, exclusive);
            waiting.pop_front();
            answer(rank, tag, Buffer::EMPTY).await;
        }
    }
}

/// Gives what goes back to the origin.
fn perform(
    [code, _, offset, count, wanted, type_len]: [u64; 6],
    message: &Region,
    exposed: &Exposed,
) -> Result<Buffer> {
    let malformed = || error!(Intern, "a malformed one-sided request has arrived");
    let data_len = (message.len() - HEADER_BYTES).checked_sub(type_len as usize).ok_or_else(malformed)?;
    let datatype = Datatype::decode(&message.view().slice(HEADER_BYTES, type_len as usize).to_vec())?;
    let target = exposed.resolve(offset as isize, count as usize, &datatype)?;
    let action = Action::from_code(code).ok_or_else(malformed)?;
    if action == Action::Get {
        return Ok(target);
    }
    let result = Region::scratch(if wanted > 0 { target.len() } else { 0 }).into();
    let access = Access { action, origin: message.slice(message.len() - data_len, data_len).into(), result };
    access.apply(&target, access.check(target.len(), &datatype)?.as_ref());
    Ok(access.result)
}
