//! When to call a peer again, and when to give up. All times here are watched time.

use std::io::{self, ErrorKind};
use std::time::Duration;

use super::address::MAX_ADDRESSES;
use super::network::Token;

const FIRST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// The kernel repeats an unanswered call ever more seldom, so after this long a new one is made.
const CALL_TIME: Duration = Duration::from_secs(2);
/// After so long, a first contact that keeps failing is given up, and any other trouble draws a warning. If the peer has
/// died, the launcher has ended the job by then.
const SHORT_TIMEOUT: Duration = Duration::from_secs(8);
/// How long it takes to believe a refusal from a peer that may well have ended.
const REFUSAL_TIMEOUT: Duration = Duration::from_millis(200);
/// How long IPv4 has before IPv6 is tried too, as RFC 8305 suggests for the opposite order.
const HEAD_START: Duration = Duration::from_millis(250);

/// The calls to one peer, at all of its addresses of a family at once, until one succeeds.
#[derive(Default)]
pub(super) struct Dial {
    /// For each address, the call that is under way.
    calls: [Option<Call>; MAX_ADDRESSES],
    pause: Duration,
    first_attempt: Option<Duration>,
    next_attempt: Duration,
    last_judged: Option<Duration>,
    trouble: Option<Trouble>,
}

#[derive(Clone, Copy)]
struct Call {
    token: Token,
    /// `None` once the peer's host has taken the call. The peer then answers when it next enters MPI.
    connecting_since: Option<Duration>,
}

/// What is known of the calls that have failed.
#[derive(Default)]
struct Trouble {
    /// It leaves out the time in which a call waited for the peer's answer.
    elapsed: Duration,
    cause: String,
    /// Some call has met with silence, or was dropped, as it is by a peer that has too many callers.
    may_be_busy: bool,
    was_refused: bool,
    /// No later call can succeed.
    is_final: bool,
    has_warned: bool,
}

/// What bears on how long to keep trying.
pub(super) struct Circumstances {
    /// The two have been connected.
    pub(super) is_resuming: bool,
    /// The peer has taken its leave, or is of another job, whose end nobody announces.
    pub(super) may_have_ended: bool,
    /// The job has more ranks than can wait at a busy one's port.
    pub(super) may_overflow: bool,
    pub(super) timeout: Duration,
}

pub(super) enum Verdict<'a> {
    KeepTrying,
    Warn(&'a str),
    GiveUp(&'a str),
}

impl Dial {
    /// Whether it is time for new calls, which then count as made.
    pub(super) fn take_attempt(&mut self, now: Duration) -> bool {
        if now < self.next_attempt {
            return false;
        }
        self.pause = (self.pause + self.pause / 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        self.first_attempt.get_or_insert(now);
        self.next_attempt = now + self.pause;
        true
    }

    /// Whether the calls so far have failed, or are slow to reach the peer's host.
    pub(super) fn needs_fallback(&self, now: Duration) -> bool {
        let is_slow = self.first_attempt.is_some_and(|first| now - first > HEAD_START);
        !self.is_connected() && (is_slow || self.trouble.is_some() && !self.has_calls())
    }

    fn is_connected(&self) -> bool {
        self.calls.iter().flatten().any(|call| call.connecting_since.is_none())
    }

    pub(super) fn has_call(&self, address: usize) -> bool {
        self.calls[address].is_some()
    }

    pub(super) fn has_calls(&self) -> bool {
        self.calls.iter().any(Option::is_some)
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = Token> {
        self.calls.iter().flatten().map(|call| call.token)
    }

    pub(super) fn on_call(&mut self, address: usize, token: Token, now: Duration) {
        self.calls[address] = Some(Call { token, connecting_since: Some(now) });
    }

    pub(super) fn on_connected(&mut self, token: Token) {
        for call in self.calls.iter_mut().flatten().filter(|call| call.token == token) {
            call.connecting_since = None;
        }
    }

    /// `token` is `None` if the call could not even start.
    pub(super) fn on_failure(&mut self, token: Option<Token>, cause: &io::Error) {
        for slot in &mut self.calls {
            slot.take_if(|call| Some(call.token) == token);
        }
        let trouble = self.trouble.get_or_insert_default();
        trouble.cause = cause.to_string();
        match cause.kind() {
            ErrorKind::ConnectionRefused => trouble.was_refused = true,
            ErrorKind::Unsupported => trouble.is_final = true,
            ErrorKind::TimedOut | ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => {
                trouble.may_be_busy = true;
            }
            _ => {}
        }
    }

    /// The peer has no address yet, which is nobody's fault.
    pub(super) fn forget_trouble(&mut self) {
        self.trouble = None;
        self.first_attempt = None;
    }

    /// A call that has met with silence for too long.
    pub(super) fn overdue_call(&self, now: Duration) -> Option<Token> {
        let is_overdue = |call: &&Call| call.connecting_since.is_some_and(|since| now - since > CALL_TIME);
        self.calls.iter().flatten().find(is_overdue).map(|call| call.token)
    }

    pub(super) fn judge(&mut self, circumstances: &Circumstances, now: Duration) -> Verdict<'_> {
        let since = self.last_judged.replace(now).unwrap_or(now);
        if self.is_connected() {
            return Verdict::KeepTrying;
        }
        let is_connecting = self.has_calls();
        let Some(trouble) = &mut self.trouble else { return Verdict::KeepTrying };
        let limit = if trouble.was_refused && circumstances.may_have_ended && !is_connecting {
            REFUSAL_TIMEOUT
        } else if trouble.may_be_busy && circumstances.may_overflow {
            Duration::MAX
        } else if trouble.may_be_busy || circumstances.is_resuming {
            circumstances.timeout
        } else {
            circumstances.timeout.min(SHORT_TIMEOUT)
        };
        trouble.elapsed += now - since;
        if trouble.is_final || trouble.elapsed > limit {
            Verdict::GiveUp(&trouble.cause)
        } else if trouble.elapsed > SHORT_TIMEOUT && !trouble.has_warned {
            trouble.has_warned = true;
            Verdict::Warn(&trouble.cause)
        } else {
            Verdict::KeepTrying
        }
    }
}
