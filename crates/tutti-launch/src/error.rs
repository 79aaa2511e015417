//! How the launcher's functions fail.

/// An error is a sentence for the user.
pub type Result<T = ()> = std::result::Result<T, String>;
