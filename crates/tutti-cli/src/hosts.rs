//! Lists of hosts: from a flag, a hostfile or Slurm.

use std::env;
use std::path::Path;

use tutti_settings::text;

use crate::Result;

const MAX_SLOTS: u32 = 1 << 20;
const MAX_HOSTS: usize = 1 << 20;

/// A host, and how many ranks it takes before the next one's turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slots {
    pub name: String,
    pub count: u32,
}

/// `NAME` or `NAME:N`.
fn entry(word: &str) -> Option<(String, Option<u32>)> {
    let (name, count) = word.split_once(':').map_or((word, None), |(name, count)| (name, Some(count)));
    // A name that starts with a dash would be a flag to ssh.
    let is_name = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._@".contains(c));
    is_name.then_some((name.into(), count.map_or(Some(None), |count| slot_count(count).map(Some))?))
}

fn slot_count(text: &str) -> Option<u32> {
    text.parse().ok().filter(|count| (1..=MAX_SLOTS).contains(count))
}

pub fn parse_list(list: &str) -> Result<Vec<Slots>> {
    let slots = |word: &str| entry(word.trim()).map(|(name, count)| Slots { name, count: count.unwrap_or(1) });
    list.split(',')
        .map(|word| slots(word).ok_or_else(|| format!("{word:?} is neither a host's name nor NAME:N")))
        .collect()
}

pub fn read_file(path: &Path) -> Result<Vec<Slots>> {
    let text = text::read(path).map_err(|cause| format!("cannot read the hostfile {}: {cause}", path.display()))?;
    parse_file(&text).map_err(|problem| format!("{}{problem}", path.display()))
}

fn parse_file(text: &str) -> Result<Vec<Slots>> {
    let parse = |line: &str| {
        let line = line.split('=').map(str::trim).collect::<Vec<_>>().join("=");
        let mut words = line.split_whitespace();
        let (name, mut count) = entry(words.next()?)?;
        for word in words {
            match word.split_once('=')? {
                ("slots" | "cpu" | "count", text) => count = Some(slot_count(text)?),
                ("max_slots" | "max-slots", text) => count = count.or(Some(slot_count(text)?)),
                _ => return None,
            }
        }
        Some(Slots { name, count: count.unwrap_or(1) })
    };
    let problem = |number, line: &str| format!(", line {number}: {line:.80?} is none of NAME, NAME:N and NAME slots=N");
    let hosts = text::lines(text)
        .map(|(number, line)| parse(line).ok_or_else(|| problem(number, line)))
        .collect::<Result<Vec<_>>>()?;
    if hosts.is_empty() { Err(" names no host".into()) } else { Ok(hosts) }
}

/// The hosts of the Slurm allocation that this process is in.
pub fn allocation() -> Result<Option<Vec<Slots>>> {
    let (Ok(list), Ok(tasks)) = (env::var("SLURM_JOB_NODELIST"), env::var("SLURM_TASKS_PER_NODE")) else {
        return Ok(None);
    };
    let slots = parse_allocation(&list, &tasks);
    slots.map(Some).ok_or_else(|| format!("cannot read Slurm's list of hosts, {list:?}, with its tasks, {tasks:?}"))
}

/// From texts such as `a[01-03,7],b` and `2(x4),1`.
fn parse_allocation(list: &str, tasks: &str) -> Option<Vec<Slots>> {
    let mut counts = Vec::new();
    for item in tasks.split(',') {
        let (count, times) = item.trim_end_matches(')').split_once("(x").unwrap_or((item, "1"));
        counts.extend(std::iter::repeat_n(slot_count(count)?, slot_count(times)? as usize));
    }
    let mut depth = 0;
    let is_separator = |letter| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ',' && depth == 0
    };
    let names = list.split(is_separator).map(expand).collect::<Option<Vec<_>>>()?.concat();
    Some(names.into_iter().zip(counts).map(|(name, count)| Slots { name, count }).collect())
}

fn expand(pattern: &str) -> Option<Vec<String>> {
    let Some((head, rest)) = pattern.split_once('[') else { return Some(vec![pattern.into()]) };
    let ((ranges, tail), mut names) = (rest.split_once(']')?, Vec::new());
    let tails = expand(tail)?;
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        for number in first.parse::<u64>().ok()?..=last.parse().ok()? {
            names.extend(tails.iter().map(|tail| format!("{head}{number:0width$}{tail}", width = first.len())));
            (names.len() <= MAX_HOSTS).then_some(())?;
        }
    }
    Some(names)
}

/// Whether a name stands for this host.
pub fn is_local(name: &str) -> bool {
    let own = crate::host_name();
    let is_own_address = |address| tutti_os::interfaces().is_ok_and(|all| all.iter().any(|it| it.1 == address));
    let shortens = |long: &str, short| long.split('.').next() == Some(short);
    name == "localhost"
        || name == own
        || shortens(&own, name)
        || shortens(name, &own)
        || name.parse::<std::net::Ipv4Addr>().is_ok_and(is_own_address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hostfile_means_the_same_however_it_was_saved() {
        let clean = parse_list("a:2,b:3,c").unwrap();
        let messy = "\u{feff}# mine\r\n\r\n\ta\tslots = 2 max_slots=8 # fast\r\nb:3\r\n  c";
        assert_eq!(parse_file(&text::decode(messy.as_bytes())), Ok(clean.clone()));
        assert_eq!(
            parse_file(&text::decode(&messy.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())),
            Ok(clean)
        );
        for bad in ["a slots=0", "a slots", "-oProxyCommand=x", "a:two", "a;b"] {
            assert!(parse_file(&format!("ok\n{bad}")).unwrap_err().starts_with(&format!(", line 2: {bad:?}")));
        }
    }

    #[test]
    fn slurm_lists_are_expanded() {
        let expected = parse_list("n08:2,n09:2,n10:2,n7:1,x:1,r1c1:4,r2c1:4").ok();
        assert_eq!(parse_allocation("n[08-10,7],x,r[1-2]c[1]", "2(x3),1(x2),4(x2)"), expected);
        assert_eq!(parse_allocation("n[1-99999999999]", "1"), None);
    }

    #[test]
    fn noise_gives_only_plain_names() {
        let pieces = ["a", "-", ":", "=", " ", "\n", "slots", "2", "#", "[", "]", ",", "(x", ")", "\u{e9}", "\"", "$"];
        for seed in 0..20_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let hosts = [parse_file(&text), parse_list(&text)].into_iter().flatten().flatten();
            assert!(
                hosts
                    .into_iter()
                    .all(|host| host.count > 0 && !host.name.starts_with('-') && !host.name.contains(['$', ' ']))
            );
            parse_allocation(&text, "1").zip(parse_allocation("a", &text));
        }
    }
}
