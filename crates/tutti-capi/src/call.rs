//! What every export does around its body: it turns an error into a call of the right error handler.

use tutti_base::Result;

use crate::abi::Abi;
use crate::argument::ToC;
use crate::codes::{self, Code};
use crate::constant;
use crate::failure::{Failure, Owner};
use crate::functions::tools::events::announce_error;
use crate::instrument::WatchedCall;
use crate::objects::invoke_handler;

/// Runs a function that returns an error code.
#[inline(always)]
pub fn run(
    name: &'static str,
    abi: Abi,
    body: impl FnOnce() -> Result<(), Failure>,
    owner: impl FnOnce() -> Owner,
) -> i32 {
    // With a copy of its own, the plain body need not hold a register for what follows it.
    let result = match WatchedCall::begin(name) {
        None => body(),
        Some(call) => {
            let result = body();
            call.end();
            result
        }
    };
    match result {
        Ok(()) => 0,
        Err(failure) => raise(name, abi, owner(), failure),
    }
}

/// Runs a function that returns a value.
pub fn evaluate<R, T: ToC<R>>(abi: Abi, body: impl FnOnce() -> Result<T>) -> R {
    body().and_then(|value| value.to_c(abi)).expect("these functions accept any argument")
}

#[cold]
#[inline(never)]
fn raise(name: &'static str, abi: Abi, usual_owner: Owner, failure: Failure) -> i32 {
    // The tool interface has error codes of its own.
    let is_for_tool = matches!(usual_owner, Owner::Caller) && !failure.has_own_code();
    let code = if is_for_tool { Code::new(constant::T_ERR_INVALID.get(abi), abi) } else { failure.code(abi) };
    let message = format!("{name}: {}", failure.message());
    codes::remember(code, &message);
    announce_error(code);
    invoke_handler(failure.owner().unwrap_or(usual_owner), code, &message).number_in(abi)
}
