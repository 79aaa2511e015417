//! `tutti report`: a rank under another launcher hands it what it would tell Tutti's, and it prints that.

use tutti_boot::pmi::Line;
use tutti_boot::stack::Stack;

use super::profile::{self, Profile};
use super::symbols::Symbols;
use crate::error;
use crate::sys::signals;

/// Each line is a request as to the launcher, with the `rank` that it is from.
pub fn report(lines: &str) {
    let mut symbols = Symbols::default();
    let mut profile = Profile::default();
    for line in lines.lines().map(|line| Line::new(line.as_bytes())) {
        let rank = line.number::<u32>("rank").unwrap_or(0);
        let text_of = |key| line.string(key).unwrap_or_default();
        if line.command() == "profile" {
            profile.add(rank, &text_of("message"));
            continue;
        }
        let message = symbols.render(&text_of("message"));
        let stack = Stack::in_line(&line);
        let text = match line.command() {
            "crash" => {
                let signal = signals::name(line.number("signal").unwrap_or(0));
                let stack = Stack::of_crash(&line).unwrap_or_default();
                format!("rank {rank} died of {signal}\n{}", symbols.backtrace(&stack))
            }
            "abort" => {
                let code = line.number::<i32>("exitcode").unwrap_or(1);
                format!("rank {rank} aborted the job with code {code}: {message}{}", symbols.call_site(&stack).lines())
            }
            "finding" if stack == Stack::default() => format!("rank {rank}: {message}"),
            "finding" => format!("rank {rank}: {message}: {}", symbols.call_site(&stack)),
            "show" => {
                let problems = profile::write_files(&profile, &text_of("page"), &text_of("timeline"));
                profile::table(&profile) + &problems.join("\n")
            }
            _ => continue,
        };
        error::report("tutti", &text);
    }
}
