//! The port of a simulated rank. The ranks of a host have no area here, and use messages.

use std::pin::Pin;
use std::sync::{Mutex, MutexGuard};
use std::task::{Context, Poll};

use tutti_base::Result;
use tutti_datatype::{Buffer, Reducer};
use tutti_engine::poll_once;
use tutti_mem::Region;
use tutti_settings::Settings;

use super::machine::{Channel, Machine, RANKS_PER_HOST};
use crate::cost::{COPY_PER_BYTE, Model, REDUCE_PER_BYTE};
use crate::hierarchy;
use crate::layout::Layout;
use crate::operands::Operands;
use crate::port::{Levels, Port, STREAMS, Task};
use crate::rules::Rules;
use crate::select::{Choice, Shape, select};

pub(super) struct Job {
    machine: Mutex<Machine>,
    hosts: u32,
    layout: Option<Layout>,
    rules: Rules,
    segment_len: usize,
    /// All buffers are parts of this, which nothing touches.
    memory: Region,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Whole,
    Host,
    Leaders,
}

#[derive(Clone, Copy)]
struct SimulatedPort<'a> {
    job: &'a Job,
    /// In the whole job.
    me: u32,
    level: Level,
    stream: u32,
    streams: u32,
}

struct Transfer<'a> {
    port: SimulatedPort<'a>,
    id: u64,
}

impl Job {
    pub(super) fn new(hosts: u32, network: Model, settings: &Settings, memory: Region) -> Job {
        Job {
            machine: Mutex::new(Machine::new(hosts, network)),
            hosts,
            layout: Layout::by_key(hosts * RANKS_PER_HOST, true, |rank| rank / RANKS_PER_HOST),
            rules: Rules { on_network: network, ..Rules::new(settings).unwrap() },
            segment_len: settings.coll_adapt_segment_size,
            memory,
        }
    }

    /// All ranks start the call at once.
    pub(super) fn run(self, operands: Operands) -> Machine {
        let port = |me| SimulatedPort { job: &self, me, level: Level::Whole, stream: 0, streams: STREAMS };
        let mut tasks = Vec::from_iter((0..self.hosts * RANKS_PER_HOST).map(|rank| Some(port(rank).run(operands))));
        let mut unstarted = 0..tasks.len() as u32;
        while let Some(rank) = unstarted.next().or_else(|| self.machine().step()) {
            tasks[rank as usize].take_if(|task| poll_once(task.as_mut()).map(Result::unwrap).is_some());
        }
        assert!(tasks.into_iter().all(|task| task.is_none()), "the call hangs");
        self.machine.into_inner().unwrap()
    }

    fn machine(&self) -> MutexGuard<'_, Machine> {
        self.machine.lock().unwrap()
    }
}

impl SimulatedPort<'_> {
    fn in_job(self, rank: u32) -> u32 {
        match self.level {
            Level::Whole => rank,
            Level::Host => self.me - self.me % RANKS_PER_HOST + rank,
            Level::Leaders => rank * RANKS_PER_HOST,
        }
    }

    fn channel(self, from: u32, to: u32) -> Channel {
        Channel { from, to, tag: self.level as u32 * STREAMS + self.stream }
    }

    fn compute(self, time: f64) {
        self.job.machine().ranks[self.me as usize].clock += time;
    }
}

impl<'a> Port for SimulatedPort<'a> {
    type Transfer = Transfer<'a>;

    fn rank(self) -> u32 {
        match self.level {
            Level::Whole => self.me,
            Level::Host => self.me % RANKS_PER_HOST,
            Level::Leaders => self.me / RANKS_PER_HOST,
        }
    }

    fn size(self) -> u32 {
        match self.level {
            Level::Whole => self.job.hosts * RANKS_PER_HOST,
            Level::Host => RANKS_PER_HOST,
            Level::Leaders => self.job.hosts,
        }
    }

    fn start_send(self, to: u32, data: &Buffer) -> Result<Option<Transfer<'a>>> {
        let id = self.job.machine().send(self.channel(self.me, self.in_job(to)), data.len());
        Ok(id.map(|id| Transfer { port: self, id }))
    }

    fn start_receive(self, from: u32, _: Buffer) -> Transfer<'a> {
        Transfer { port: self, id: self.job.machine().receive(self.channel(self.in_job(from), self.me)) }
    }

    fn scratch(self, len: usize) -> Region {
        self.job.memory.slice(self.job.memory.len() - len, len)
    }

    fn copy(self, from: &Region, to: &Region) {
        if from.view().as_ptr() != to.view().as_ptr() {
            self.compute(from.len() as f64 * COPY_PER_BYTE);
        }
    }

    fn reduce(self, _: &Reducer, _: &Region, _: &Region, out: &Region) {
        self.compute(out.len() as f64 * REDUCE_PER_BYTE);
    }

    fn substream(self, index: u32, count: u32) -> Self {
        let streams = self.streams / count;
        SimulatedPort { stream: self.stream + index * streams, streams, ..self }
    }

    fn segment_len(self) -> usize {
        self.job.segment_len
    }

    fn run<'b>(self, operands: Operands<'b>) -> Task<'b>
    where
        Self: 'b,
    {
        let shape = Shape {
            size: self.size(),
            shares_memory: self.level == Level::Host,
            layout: self.job.layout.as_ref().filter(|_| self.level == Level::Whole),
            has_area: false,
            is_oversubscribed: false,
            has_ucc: false,
        };
        match (select(&shape, &operands, &self.job.rules), shape.layout) {
            (Choice::Messages(_, algorithm), _) => algorithm.start(self, operands),
            (Choice::Hierarchy, Some(layout)) => {
                let inner = SimulatedPort { level: Level::Host, ..self };
                let leaders = (inner.rank() == 0).then_some(SimulatedPort { level: Level::Leaders, ..self });
                hierarchy::start(Levels { layout, whole: self, inner, leaders, may_overlap: true }, operands)
            }
            (choice, _) => unreachable!("the shape does not offer {choice}"),
        }
    }
}

impl Future for Transfer<'_> {
    type Output = Result;

    fn poll(self: Pin<&mut Self>, _: &mut Context) -> Poll<Result> {
        if self.port.job.machine().has_ended(self.port.me, self.id) { Poll::Ready(Ok(())) } else { Poll::Pending }
    }
}
