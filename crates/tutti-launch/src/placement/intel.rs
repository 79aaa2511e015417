//! Intel MPI's `I_MPI_PIN*` variables.

use tutti_sys::MAX_CPUS;
use tutti_sys::topology::Resource;

use super::layout::{Cpus, Layout, Overload, Packing, Rule, Spread, Units};
use super::lists;
use super::open_mpi::{positive, resource};
use crate::error::Result;

const PIN: &str = "I_MPI_PIN";
const DOMAIN: &str = "I_MPI_PIN_DOMAIN";
const ORDER: &str = "I_MPI_PIN_ORDER";
const CELL: &str = "I_MPI_PIN_CELL";
const LIST: &str = "I_MPI_PIN_PROCESSOR_LIST";
const OLD_LIST: &str = "I_MPI_PIN_PROCS";
const EXCLUDED: &str = "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST";

/// The variables that a value of `-binding`, such as `domain=omp;order=compact`, stands for.
pub fn variables_of_binding(text: &str) -> Option<Vec<(&'static str, String)>> {
    let variable = |item: &str| {
        let (name, value) = item.split_once('=')?;
        let variable = match name.trim() {
            "pin" => PIN,
            "domain" => DOMAIN,
            "order" => ORDER,
            "cell" => CELL,
            "map" if value.starts_with(char::is_alphabetic) => return Some((LIST, format!("map={value}"))),
            "map" if value.starts_with('[') => DOMAIN,
            "map" => LIST,
            _ => return None,
        };
        Some((variable, value.to_owned()))
    };
    text.split_terminator(';').map(variable).collect()
}

/// `None` if none of the variables is set.
pub(super) fn layout(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Layout>> {
    let value =
        |name: &str| variable(name).map(|text| text.trim().to_ascii_lowercase()).filter(|text| !text.is_empty());
    let refusal =
        |name: &str, takes: &str| format!("{name} takes {takes}, not {:?}", variable(name).unwrap_or_default());
    if [PIN, DOMAIN, ORDER, CELL, LIST, OLD_LIST, EXCLUDED].iter().all(|name| value(name).is_none()) {
        return Ok(None);
    }
    match value(PIN).as_deref() {
        Some("0" | "off" | "no" | "disable") => return Ok(Some(Layout::of(Rule::Unbound))),
        Some("1" | "on" | "yes" | "enable") | None => {}
        Some(_) => return Err(refusal(PIN, "on or off")),
    }
    let order = value(ORDER).map_or(Some(Order::Bunch), |name| Order::parse(&name));
    let order = order.ok_or_else(|| refusal(ORDER, "bunch, compact, scatter, spread or range"))?;
    let list_name = if value(LIST).is_some() { LIST } else { OLD_LIST };
    let mut layout = match (value(DOMAIN), value(list_name)) {
        (None, Some(list)) => processor_list(&list).ok_or_else(|| {
            refusal(list_name, "a list of CPUs, or all, allcores or allsocks with :map=bunch, scatter or spread")
        })?,
        (domain, _) => {
            let threads = value("OMP_NUM_THREADS").and_then(|counts| positive(counts.split(',').next()?));
            let takes = "auto, omp or a size, each perhaps with :compact; core, cache1 to cache3, numa, socket or \
                         node; or masks such as [0x3,0xc]";
            let rule = domain_rule(domain.as_deref().unwrap_or("auto"), order, threads);
            Layout::of(rule.ok_or_else(|| refusal(DOMAIN, takes))?)
        }
    };
    match value(CELL).as_deref() {
        Some("core") => layout.uses_one_thread_a_core = !matches!(layout.rule, Rule::Listed(_)),
        Some("unit") | None => {}
        Some(_) => return Err(refusal(CELL, "unit or core")),
    }
    if let Some(list) = value(EXCLUDED) {
        layout.excluded = lists::numbers(&list).ok_or_else(|| refusal(EXCLUDED, "a list of CPUs"))?;
    }
    Ok(Some(layout))
}

/// How ranks are laid over the domains that they can have.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    /// Next to each other, with equally many in each package.
    Bunch,
    Compact,
    Scatter,
    Spread,
}

impl Order {
    fn parse(name: &str) -> Option<Order> {
        match name {
            "bunch" | "range" => Some(Order::Bunch),
            "compact" => Some(Order::Compact),
            "scatter" => Some(Order::Scatter),
            "spread" => Some(Order::Spread),
            _ => None,
        }
    }

    fn rule(self, binding: Units) -> Rule {
        let is_whole = self == Order::Compact || binding.resource == Resource::Machine;
        Rule::Spread(Spread {
            domain: Units::one(if is_whole { Resource::Machine } else { Resource::Package }),
            binding,
            per_domain: None,
            alternates: self == Order::Scatter,
            packing: if matches!(self, Order::Scatter | Order::Spread) { Packing::Apart } else { Packing::Next },
            overload: Overload::Share,
        })
    }
}

fn domain_rule(text: &str, order: Order, threads: Option<u32>) -> Option<Rule> {
    if let Some(masks) = text.strip_prefix('[') {
        let listed: Option<Vec<Cpus>> = masks.strip_suffix(']')?.split(',').map(mask).collect();
        return listed.map(Rule::Listed);
    }
    let sized = |count| order.rule(Units { resource: Resource::Thread, count });
    let shares = Rule::Shares { alternate: order == Order::Scatter };
    let resource = match text.strip_suffix(":compact").unwrap_or(text) {
        "auto" => return Some(shares),
        "omp" => return Some(threads.map_or(shares, sized)),
        "cache1" => Resource::L1Cache,
        "cache2" => Resource::L2Cache,
        "cache3" | "cache" => Resource::L3Cache,
        size if size.starts_with(|letter: char| letter.is_ascii_digit()) => return positive(size).map(sized),
        name => resource(name)?,
    };
    Some(order.rule(Units::one(resource)))
}

/// Reads a hexadecimal mask of any length.
fn mask(text: &str) -> Option<Cpus> {
    let digits = text.trim().trim_start_matches("0x");
    let mut cpus = Vec::new();
    for (place, digit) in (0..).zip(digits.chars().rev()) {
        let bits = digit.to_digit(16).filter(|_| 4 * place < MAX_CPUS)?;
        cpus.extend((0..4).filter(|bit| bits >> bit & 1 == 1).map(|bit| 4 * place + bit));
    }
    (!cpus.is_empty()).then_some(Cpus::Numbered(cpus))
}

fn processor_list(text: &str) -> Option<Layout> {
    if let Some(cpus) = lists::numbers(text) {
        return Some(Layout::of(Rule::Listed(cpus.into_iter().map(|cpu| Cpus::Numbered(vec![cpu])).collect())));
    }
    let (set, order) = match text.split_once("map=") {
        Some((set, order)) => (set.trim_end_matches(':'), Order::parse(order)?),
        None if text == "allsocks" => (text, Order::Scatter),
        None => (text, Order::Compact),
    };
    let uses_one_thread_a_core = match set {
        "all" => false,
        "allcores" | "allsocks" | "" => true,
        _ => return None,
    };
    Some(Layout { uses_one_thread_a_core, ..Layout::of(order.rule(Units::one(Resource::Thread))) })
}
