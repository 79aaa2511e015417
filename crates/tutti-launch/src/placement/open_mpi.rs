//! Open MPI's `--map-by`, `--rank-by` and `--bind-to`. An error says what the flag takes.

use tutti_sys::topology::Resource;

use super::layout::{Overload, Rule, Units};
use super::policy::{Binding, Mapping, Policy, Ranking, Way};
use super::{lists, rankfile};
use crate::error::Result;

const RESOURCES: &str = "hwthread, core, l1cache, l2cache, l3cache, numa, package";

/// By the names of any launcher.
pub fn resource(name: &str) -> Option<Resource> {
    match name {
        "board" => Some(Resource::Machine),
        "hwt" | "thread" => Some(Resource::Thread),
        "sock" | "skt" => Some(Resource::Package),
        _ => Resource::parse(&name.replace("dcache", "cache").replace("ucache", "cache").replace("icache", "cache")),
    }
}

pub(super) fn positive(text: &str) -> Option<u32> {
    text.parse().ok().filter(|count| (1..=i32::MAX as u32).contains(count))
}

/// Gives the file that `seq` is to read, if it names one. `refusal` makes an error of what the flag takes.
pub fn map_by(policy: &mut Policy, text: &str, refusal: impl Fn(&str) -> String) -> Result<Option<String>> {
    // A file's name keeps its case, and may have colons.
    let file_at = text.to_ascii_lowercase().find(":file=");
    let file = file_at.map(|place| text[place + ":file=".len()..].to_owned());
    let text = text[..file_at.unwrap_or(text.len())].to_ascii_lowercase();
    let mut words = text.split(':').map(str::trim);
    let first = words.next().unwrap_or_default();
    let ways = || refusal(&format!("slot, node, {RESOURCES}, ppr:N:KIND, seq, pe-list=LIST or rankfile:file=FILE"));
    let way = match first {
        "" | "slot" => Way::Slot,
        "node" => Way::Node,
        "seq" => Way::Sequence,
        "rankfile" => Way::RankFile(rankfile::read(file.as_ref().ok_or_else(ways)?.as_ref())?),
        "ppr" => {
            let count = words.next().and_then(positive).ok_or_else(ways)?;
            Way::PerResource(Units { resource: words.next().and_then(resource).ok_or_else(ways)?, count })
        }
        _ => match first.strip_prefix("pe-list=") {
            Some(list) => Way::CpuList { cpus: lists::numbers(list).ok_or_else(ways)?, is_ordered: false },
            None => Way::Over(Units::one(resource(first).ok_or_else(ways)?)),
        },
    };
    if file.is_some() && !matches!(way, Way::Sequence | Way::RankFile(_)) {
        return Err(refusal("file= only after seq or rankfile"));
    }
    let mut mapping = Mapping { way, ..Mapping::default() };
    // Open MPI 4 has commas between them.
    for qualifier in words.flat_map(|word| word.split(',')) {
        qualify(policy, &mut mapping, qualifier).ok_or_else(|| {
            refusal(
                "the qualifiers pe=N, span, hwtcpus, corecpus, nolocal, [no]oversubscribe and, with pe-list, ordered",
            )
        })?;
    }
    let file = file.filter(|_| matches!(mapping.way, Way::Sequence));
    if !first.is_empty() {
        policy.mapping = Some(mapping);
    } else if mapping.cpus_per_rank.is_some() {
        policy.cpus_per_rank = mapping.cpus_per_rank;
    }
    Ok(file)
}

fn qualify(policy: &mut Policy, mapping: &mut Mapping, qualifier: &str) -> Option<()> {
    match (qualifier, &mut mapping.way) {
        ("span", Way::Over(_) | Way::PerResource(_)) => mapping.spans = true,
        ("span", way @ (Way::Slot | Way::Node)) => *way = Way::Node,
        ("ordered", Way::CpuList { is_ordered, .. }) => *is_ordered = true,
        ("oversubscribe", _) => policy.oversubscribes = Some(true),
        ("nooversubscribe", _) => policy.oversubscribes = Some(false),
        ("nolocal", _) => policy.avoids_head = Some(true),
        ("hwtcpus", _) => policy.counts_threads = Some(true),
        ("corecpus", _) => policy.counts_threads = Some(false),
        // A spawned job inherits nothing anyway.
        ("noinherit" | "", _) => {}
        _ => mapping.cpus_per_rank = Some(positive(qualifier.strip_prefix("pe=")?)?),
    }
    Some(())
}

pub fn rank_by(text: &str) -> std::result::Result<Ranking, &'static str> {
    let takes = "slot, node, fill or span";
    let text = text.to_ascii_lowercase();
    let (first, qualifier) = text.split_once(':').unwrap_or((&text, ""));
    Ok(match (first, qualifier) {
        ("slot", "") => Ranking::Slot,
        ("node", "") => Ranking::Node,
        ("fill", "") => Ranking::Fill,
        ("span", "") => Ranking::Span,
        // Open MPI 4 ranks by a resource.
        _ => match (resource(first).ok_or(takes)?, qualifier) {
            (Resource::Core | Resource::Thread, "") | (_, "fill") => Ranking::Fill,
            (_, "span") => Ranking::Span,
            (resource, "") => Ranking::Over(resource),
            _ => return Err(takes),
        },
    })
}

pub(super) fn bind_to(text: &str) -> std::result::Result<Binding, String> {
    let (first, qualifiers) = text.split_once(':').unwrap_or((text, ""));
    let mut overload = None;
    let mut is_ordered = false;
    for qualifier in qualifiers.split([':', ',']) {
        match qualifier {
            "overload-allowed" | "overload" => overload = Some(Overload::Share),
            "no-overload" => overload = Some(Overload::Refuse),
            "ordered" if first == "cpu-list" => is_ordered = true,
            "if-supported" | "" => {}
            _ => return Err("a count, or the qualifiers overload-allowed, no-overload and if-supported".into()),
        }
    }
    Ok(match first {
        "none" => Binding::Fixed(Rule::Unbound),
        "cpu-list" if is_ordered => Binding::OrderedList,
        "cpu-list" => Binding::Fixed(Rule::Unbound),
        _ => {
            let resource = resource(first).ok_or_else(|| format!("none, {RESOURCES}, rr or user:LIST"))?;
            Binding::OpenMpi { resource, overload }
        }
    })
}
