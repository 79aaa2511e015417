//! A job whose ranks are threads. Each has a real runtime, on real shared memory.

use std::cell::RefCell;
use std::fs::File;
use std::sync::{Arc, Mutex, Weak};

use rustix::fs::{MemfdFlags, memfd_create};
use tutti_base::JobId;
use tutti_boot::Launch;
use tutti_coll::ProcessContext;
use tutti_settings::{Assignment, Settings};
use tutti_shm::Segment;

use super::scheduler::{self, Death, Story};
use crate::Runtime;
use crate::runtime::ProcessState;

type Process = Mutex<ProcessState>;

pub struct Job {
    segment: File,
    members: Vec<(&'static Process, &'static Launch)>,
}

pub struct Rank {
    pub may_see_deaths: bool,
    member: (&'static Process, &'static Launch),
    processes: RefCell<Vec<Weak<ProcessContext>>>,
}

impl Job {
    pub fn of(size: u32) -> Job {
        let (segment, job) =
            (File::from(memfd_create("tutti", MemfdFlags::CLOEXEC).unwrap()), JobId::from_bits(1 << 40));
        let launch = |rank| Launch::unattended(job, rank, size, Some(segment.try_clone().unwrap().into()));
        let members =
            (0..size).map(|rank| (&*Box::leak(Box::default()), &*Box::leak(Box::new(launch(rank))))).collect();
        Job { segment, members }
    }

    /// Runs a program in many orders, and then with each rank dying at each of its steps.
    pub fn explore(&self, program: impl Fn(&Rank) + Sync) {
        (0..40).for_each(|seed| _ = self.run(seed, None, &program));
        for (rank, seed) in (0..self.members.len()).flat_map(|rank| (0..3).map(move |seed| (rank, seed))) {
            let dies =
                |step: &u32| self.run(seed + 3 * u64::from(*step), Some(Death { rank, step: *step }), &program).died;
            assert!((0..).take_while(dies).count() > 1);
        }
    }

    pub fn run(&self, seed: u64, death: Option<Death>, program: &(dyn Fn(&Rank) + Sync)) -> Story {
        println!("seed {seed}, {death:?}");
        self.segment.set_len(0).unwrap();
        let size = self.members.len();
        let deaths = Segment::open(self.segment.try_clone().unwrap().into(), size as u32).unwrap().deaths();
        let job = self.members[0].1.job();
        let announce = move |rank| deaths.add(job.process(rank as u32));
        let story = scheduler::run(size, seed, death, announce, |index| {
            let rank =
                Rank { may_see_deaths: death.is_some(), member: self.members[index], processes: RefCell::default() };
            program(&rank);
            assert!(rank.processes.take().iter().all(|process| process.strong_count() == 0), "an engine is still live");
            let state = rank.member.0.lock().unwrap();
            assert!(state.runtime.is_none() && (death.is_some() || state.leftovers.is_empty()));
        });
        for (process, _) in &self.members {
            process.clear_poison();
            *process.lock().unwrap() = Default::default();
        }
        story
    }
}

impl Rank {
    pub fn start(&self) -> Arc<Runtime> {
        scheduler::step();
        let recovers = Assignment::new("mpi_ft_enable", &self.may_see_deaths.to_string(), "the simulation");
        let runtime = Runtime::acquire_in(self.member.0, self.member.1, || Settings::with(&[recovers]), false).unwrap();
        self.processes.borrow_mut().push(Arc::downgrade(&runtime.process));
        runtime
    }
}
