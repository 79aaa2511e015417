use tutti_datatype::{Basic, Op, Reducer};
use tutti_mem::Region;
use tutti_settings::{Assignment, Settings};

use super::machine::RANKS_PER_HOST;
use super::port::Job;
use super::simulated_hosts;
use crate::args::Kind;
use crate::cost::{Model, REDUCE_PER_BYTE};
use crate::operands::{Operands, Parts};

const MIB: usize = 1 << 20;
/// 100 Gbit/s with RDMA.
const FAST_NETWORK: Model = Model { latency: 1500.0, per_message: 300.0, per_byte: 0.08 };

/// The worst of all ranks.
struct Figures {
    rounds: u32,
    nanoseconds: f64,
    messages: u32,
    host_bytes: usize,
}

/// `len` is that of the vector or of one block.
fn simulate_on(network: Model, kind: Kind, len: usize, is_reproducible: bool) -> Figures {
    let hosts = simulated_hosts();
    let memory = Region::scratch(64 * MIB);
    let all_len = len * (hosts * RANKS_PER_HOST) as usize;
    let send = memory.slice(0, if kind.scatters() { all_len } else { len });
    let receive = memory.slice(16 * MIB, if kind.gathers() { all_len } else { len });
    let sum = Reducer::new(Op::Sum, &Basic::Double.into()).unwrap();
    let reduces = matches!(kind, Kind::Reduce | Kind::Allreduce | Kind::Scan | Kind::ReduceScatter);
    let operands =
        Operands { reducer: reduces.then_some(&sum), ..Operands::new(kind, &send, &receive, Parts::Even(len)) };
    let setting = Assignment::new("coll_reproducible", &is_reproducible.to_string(), "the simulation");
    let machine = Job::new(hosts, network, &Settings::with(&[setting]).unwrap(), memory.clone()).run(operands);
    Figures {
        messages: machine.ranks.iter().map(|rank| rank.messages).max().unwrap(),
        rounds: machine.ranks.iter().map(|rank| rank.rounds).max().unwrap(),
        nanoseconds: machine.ranks.iter().map(|rank| rank.clock).fold(0.0, f64::max),
        host_bytes: machine.links.iter().map(|link| link.sent_bytes).max().unwrap(),
    }
}

/// Prints a row of the table, and gives the figures under the default model.
fn simulate(kind: Kind, len: usize, is_reproducible: bool) -> Figures {
    let [figures, fast] =
        [Model::NETWORK, FAST_NETWORK].map(|network| simulate_on(network, kind, len, is_reproducible));
    println!(
        "| `{}`{} | {len} | {} | {} | {} | {:.0} | {:.0} |",
        kind.name(),
        if is_reproducible { ", reproducible" } else { "" },
        figures.rounds,
        figures.messages,
        figures.host_bytes,
        figures.nanoseconds / 1000.0,
        fast.nanoseconds / 1000.0,
    );
    figures
}

#[test]
fn short_collectives_take_few_rounds() {
    println!(
        "| Call | Bytes | Rounds | Messages from a rank | Bytes from a host | µs, default network | µs, fast network |"
    );
    assert!(simulate(Kind::Barrier, 0, false).rounds <= 25);
    for kind in [Kind::Bcast, Kind::Reduce, Kind::Allreduce, Kind::Gather, Kind::Scatter] {
        assert!(simulate(kind, 8, false).rounds <= 25, "{kind:?}");
    }
    assert!(simulate(Kind::Allreduce, 8, true).rounds <= 25);
    for kind in [Kind::Scan, Kind::Allgather, Kind::ReduceScatter] {
        assert!(simulate(kind, 8, false).rounds <= 50, "{kind:?}");
    }
}

#[test]
fn long_vectors_cross_the_link_of_a_host_at_most_twice() {
    for kind in [Kind::Bcast, Kind::Reduce, Kind::Scan] {
        assert!(simulate(kind, MIB, false).host_bytes <= 2 * MIB, "{kind:?}");
    }
}

/// The bound is that of Chan, Heimlich, Purkayastha and van de Geijn (2007).
#[test]
fn a_long_allreduce_is_near_its_lower_bound() {
    let ranks = f64::from(simulated_hosts() * RANKS_PER_HOST);
    let foreign_bytes = MIB as f64 * (ranks - 1.0) / ranks;
    let [bound, fast_bound] = [Model::NETWORK, FAST_NETWORK]
        .map(|model| ranks.log2().ceil() * model.latency + foreign_bytes * (2.0 * model.per_byte + REDUCE_PER_BYTE));
    let figures = simulate(Kind::Allreduce, MIB, false);
    simulate(Kind::Allreduce, MIB, true);
    println!("the lower bounds of the long allreduce are {:.0} and {:.0} µs", bound / 1000.0, fast_bound / 1000.0);
    assert!(figures.host_bytes <= 2 * MIB && figures.nanoseconds <= 1.5 * bound);
}
