//! A profile's calls in the Trace Event format.

use super::totals::{Event, Profile};

pub(super) fn timeline(profile: &Profile) -> String {
    let mut records = Vec::new();
    for rank in profile.ranks.keys() {
        records.push(format!(r#"{{"ph":"M","name":"process_name","pid":{rank},"args":{{"name":"rank {rank}"}}}}"#));
    }
    // No name has a control character.
    let quoted = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#);
    let label = |call, place| format!(r#""name":"{}","args":{{"site":"{}"}}"#, quoted(call), quoted(place));
    let labels: Vec<String> = profile.rows.iter().map(|row| label(&row.call, &row.place)).collect();
    let origin = profile.events.iter().map(|event| event.start).min().unwrap_or(0);
    let microseconds = |nanoseconds: u64| nanoseconds as f64 / 1e3;
    for Event { row, rank, thread, start, time } in &profile.events {
        let start = microseconds(start - origin);
        let time = microseconds(*time);
        records.push(format!(r#"{{"ph":"X",{},"pid":{rank},"tid":{thread},"ts":{start},"dur":{time}}}"#, labels[*row]));
    }
    format!("[\n{}\n]\n", records.join(",\n"))
}
