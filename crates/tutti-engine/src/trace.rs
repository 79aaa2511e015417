//! The trace points that the setting `mpi_trace` turns on.

use std::fmt;
use std::io::Write;

use tutti_settings::Settings;

#[derive(Clone, Copy)]
pub enum Topic {
    /// How each message moves.
    Protocol,
    /// Connections and rings, as they come and go.
    Connection,
    /// The algorithm of each collective.
    Collective,
    /// The path to each target of a window.
    Window,
}

const TOPICS: [&str; 4] = ["protocol", "connection", "collective", "window"];

#[derive(Clone, Copy, Default)]
pub struct Tracer {
    rank: u32,
    is_on: [bool; TOPICS.len()],
}

impl Tracer {
    pub fn new(rank: u32, settings: &Settings) -> Tracer {
        let mut is_on = TOPICS.map(|topic| settings.mpi_trace.requests(topic));
        is_on[Topic::Connection as usize] |= settings.btl_base_verbose > 0;
        Tracer { rank, is_on }
    }

    #[inline]
    pub fn is_on(self, topic: Topic) -> bool {
        self.is_on[topic as usize]
    }

    #[cold]
    pub fn write(self, topic: Topic, text: fmt::Arguments) {
        say(&format!("rank {}: {}: {text}", self.rank, TOPICS[topic as usize]));
    }
}

/// Writes a line of the trace, if its topic is on: `trace!(tracer, Protocol, "{len} bytes")`.
#[macro_export]
macro_rules! trace {
    ($tracer:expr, $topic:ident, $($text:tt)+) => {
        if $tracer.is_on($crate::Topic::$topic) {
            $tracer.write($crate::Topic::$topic, format_args!($($text)+));
        }
    };
}

/// Writes a line to standard error in one piece, so that it does not mix with those of other ranks.
pub fn say(text: &str) {
    let _ = std::io::stderr().write_all(format!("tutti: {text}\n").as_bytes());
}
