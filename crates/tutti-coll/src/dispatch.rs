//! The port of a real group, and the step from a choice to the component that runs it.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tutti_base::Result;
use tutti_datatype::{Buffer, Reducer};
use tutti_engine::{Channel, Delivery, Envelope, MAX_TAG, Outcome, Pattern, Pending, say, trace};
use tutti_mem::Region;

use crate::area::{Area, AreaCall, Whole};
use crate::args::{Form, Kind};
use crate::group::CollectiveGroup;
use crate::operands::Operands;
use crate::port::{Levels, Port, STREAMS, Task};
use crate::rules::Component;
use crate::select::{Choice, Shape, select};
use crate::signature::Signature;
use crate::{hierarchy, ucc};

/// A blocking call spins for a message of up to this length before it posts the receive.
const LONGEST_IN_PLACE: usize = 4 << 10;

/// What was fixed when a collective was called.
#[derive(Clone, Copy)]
pub struct Call {
    /// Among the calls of its form on its group.
    pub(crate) number: u32,
    pub(crate) signature: Signature,
    pub(crate) form: Form,
    pub(crate) uses_areas: bool,
}

impl Call {
    /// Its place among the nonblocking calls of its group, if it is one.
    pub fn immediate_number(&self) -> Option<u32> {
        (self.form == Form::Immediate).then_some(self.number)
    }

    /// The form and the number of the call that a message belongs to. The number lacks its highest bits.
    pub(crate) fn of_tag(tag: u32) -> (Form, u32) {
        (Form::ALL.get(tag as usize & 3).copied().unwrap_or(Form::Blocking), (tag >> 2) / STREAMS)
    }
}

/// The call and its main arguments, for a report.
impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.signature.describe(self.form))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct GroupPort<'a> {
    group: &'a CollectiveGroup,
    call: Call,
    /// The first of the streams that it has, and their number.
    stream: u8,
    streams: u8,
}

pub(crate) struct Transfer<'a> {
    state: State<'a>,
    group: &'a CollectiveGroup,
    /// What a received message must carry.
    signature: Signature,
}

enum State<'a> {
    Sending(Pending<'a>),
    Receiving(Pending<'a>),
    Received { immediate: u32, source: u32 },
}

impl<'a> GroupPort<'a> {
    #[inline]
    pub(crate) fn new(group: &'a CollectiveGroup, call: Call) -> GroupPort<'a> {
        GroupPort { group, call, stream: 0, streams: STREAMS as u8 }
    }

    /// Selects a component, and runs it.
    pub(crate) async fn dispatch(self, operands: Operands<'_>) -> Result {
        let group = self.group;
        if group.size() == 1 {
            if operands.kind != Kind::Exscan {
                self.copy(operands.send, operands.receive);
            }
            return Ok(());
        }
        const SELECTED: &str = "the shape has offered it";
        match self.select(&operands) {
            Choice::Area(chunking) => {
                let area = self.area().expect(SELECTED);
                let whole = Whole { area, operands, chunking, me: group.rank(), size: group.size() };
                let mut call = AreaCall::new(whole, group.membership(), self.call.signature);
                poll_fn(|context| {
                    let result = call.poll();
                    if result.is_pending() {
                        context.waker().wake_by_ref(); // nothing else can wake it
                    }
                    result
                })
                .await
            }
            Choice::Messages(_, algorithm) => algorithm.start(self, operands).await,
            Choice::Hierarchy => hierarchy::start(self.levels().expect(SELECTED), operands).await,
            Choice::Ucc => {
                let team = group.components.ucc.get().expect(SELECTED);
                Box::pin(ucc::run(team, &group.process().engine, group.rank(), operands)).await
            }
        }
    }

    pub(crate) fn levels(self) -> Option<Levels<'a, GroupPort<'a>>> {
        let subgroups = self.group.subgroups()?;
        let port = |group| GroupPort { group, ..self };
        Some(Levels {
            layout: &subgroups.layout,
            whole: self,
            inner: port(&subgroups.inner),
            leaders: subgroups.leaders.as_ref().map(port),
            may_overlap: subgroups.layout.spans_hosts && !self.group.process().rules.uses(Component::Ucc),
        })
    }

    #[inline(never)]
    fn select(self, operands: &Operands) -> Choice {
        let group = self.group;
        let process = group.process();
        let shape = Shape {
            size: group.size(),
            shares_memory: group.shares_memory(),
            layout: group.subgroups().map(|subgroups| &*subgroups.layout),
            has_area: self.area().is_some(),
            is_oversubscribed: self.area().is_some_and(|area| area.is_oversubscribed),
            has_ucc: self.call.form == Form::Blocking && group.components.ucc.get().is_some_and(|team| team.is_open()),
        };
        let choice = select(&shape, operands, &process.rules);
        let describe =
            || format!("{} of {} bytes on {} ranks: {choice}", operands.kind.name(), operands.parts.len(0), shape.size);
        trace!(process.engine.config().tracer, Collective, "{}", describe());
        if process.settings().coll_base_verbose > 0 && group.rank() == 0 {
            say(&describe());
        }
        choice
    }

    fn area(self) -> Option<&'a Area> {
        let areas = self.group.components.areas.get().filter(|_| self.call.uses_areas)?;
        match self.call.form {
            Form::Blocking => Some(&areas.blocking),
            Form::Immediate => Some(&areas.immediate),
            Form::Persistent => None,
        }
    }

    fn tag(self) -> u32 {
        let stream = self.call.number.wrapping_mul(STREAMS) | u32::from(self.stream);
        (stream << 2 | self.call.form as u32) & MAX_TAG
    }
}

impl<'a> Port for GroupPort<'a> {
    type Transfer = Transfer<'a>;

    #[inline]
    fn rank(self) -> u32 {
        self.group.rank()
    }

    #[inline]
    fn size(self) -> u32 {
        self.group.size()
    }

    fn start_send(self, to: u32, data: &Buffer) -> Result<Option<Transfer<'a>>> {
        let group = self.group;
        let engine = &group.process().engine;
        let envelope = Envelope::new(group.context().on_channel(Channel::Collective), group.rank(), self.tag());
        let handle =
            engine.send(group.peers().process(to), envelope, self.call.signature.0, data, Delivery::Standard)?;
        let state = handle.map(|handle| State::Sending(Pending::new(engine, Some(handle))));
        Ok(state.map(|state| Transfer { state, group, signature: self.call.signature }))
    }

    fn start_receive(self, from: u32, into: Buffer) -> Transfer<'a> {
        let group = self.group;
        let engine = &group.process().engine;
        let pattern = Pattern::new(group.context().on_channel(Channel::Collective), Some(from), Some(self.tag()));
        let may_wait = self.call.form == Form::Blocking && into.len() <= LONGEST_IN_PLACE;
        let polls =
            if may_wait { engine.eager_polls(|| group.process().is_running(group.peers().process(from))) } else { 1 };
        let state = match engine.receive_in_place(pattern, &into, polls) {
            Some(outcome) => State::Received { immediate: outcome.immediate, source: from },
            None => State::Receiving(Pending::new(engine, Some(engine.receive(pattern, into)))),
        };
        Transfer { state, group, signature: self.call.signature }
    }

    fn scratch(self, len: usize) -> Region {
        if len == 0 { Region::EMPTY } else { Region::scratch(len) }
    }

    fn copy(self, from: &Region, to: &Region) {
        if from.view().as_ptr() != to.view().as_ptr() {
            to.span().copy_from(from.view());
        }
    }

    fn reduce(self, reducer: &Reducer, left: &Region, right: &Region, out: &Region) {
        reducer.apply(left.view(), right.view(), out.span());
    }

    fn substream(self, index: u32, count: u32) -> Self {
        let streams = self.streams / count as u8;
        assert!(streams > 0, "a call has only {STREAMS} streams");
        GroupPort { stream: self.stream + index as u8 * streams, streams, ..self }
    }

    fn segment_len(self) -> usize {
        self.group.process().settings().coll_adapt_segment_size
    }

    fn run<'b>(self, operands: Operands<'b>) -> Task<'b>
    where
        Self: 'b,
    {
        Box::pin(self.dispatch(operands))
    }
}

impl Future for Transfer<'_> {
    type Output = Result;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result> {
        let outcome = match &mut self.state {
            State::Sending(pending) => {
                return Pin::new(pending).poll(context).map(|sent| sent.error.map_or(Ok(()), Err));
            }
            State::Receiving(pending) => ready!(Pin::new(pending).poll(context)),
            State::Received { immediate, source } => {
                Outcome { immediate: *immediate, source: *source, ..Outcome::default() }
            }
        };
        let theirs = Signature(outcome.immediate);
        if theirs != self.signature {
            let (form, _) = Call::of_tag(outcome.tag);
            self.group.process().mismatch(self.group.membership(), form, Ok(self.signature), theirs, outcome.source)?;
        }
        Poll::Ready(outcome.error.map_or(Ok(()), Err))
    }
}
