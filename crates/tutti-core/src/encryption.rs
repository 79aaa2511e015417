//! Keeps an encrypted job off the ways between hosts that cannot encrypt.

use tutti_base::{Result, ensure};
use tutti_settings::Settings;

const TRANSPORTS: [&str; 3] = ["self", "sm", "tcp"];
const ADVICE: &str = "which cannot encrypt; leave out either that or --encrypt (btl_tcp_encrypt)";

/// Rules out what the settings only allow, and refuses what they ask for.
pub(crate) fn restrict(settings: &mut Settings) -> Result {
    if !settings.btl_tcp_encrypt {
        return Ok(());
    }
    for name in settings.btl.requested() {
        ensure!(TRANSPORTS.contains(name), Other, "the setting btl names {name}, {ADVICE}");
    }
    let wants_ucc = settings.coll_ucc_enable || settings.coll.requests("ucc");
    ensure!(!wants_ucc, Other, "the settings ask for UCC, {ADVICE}");
    settings.btl.keep_only(&TRANSPORTS);
    Ok(())
}

#[cfg(test)]
mod tests {
    use tutti_settings::Assignment;

    use super::*;

    fn restricted(name: &str, value: &str) -> Result<Settings> {
        let assignments =
            [("btl_tcp_encrypt", "1"), (name, value)].map(|(name, value)| Assignment::new(name, value, ""));
        let mut settings = Settings::with(&assignments)?;
        restrict(&mut settings).map(|()| settings)
    }

    #[test]
    fn only_shared_memory_and_tcp_are_left() {
        for (list, allows_sm) in [("", true), ("^sm", false), ("tcp,self", false), ("tcp,vader", true)] {
            let btl = restricted("btl", list).unwrap().btl;
            assert_eq!([btl.allows("tcp"), btl.allows("ofi"), btl.allows("sm")], [true, false, allows_sm], "{list}");
        }
        for (name, value) in [("btl", "ofi,tcp"), ("coll_ucc_enable", "1"), ("coll", "ucc,basic")] {
            assert!(restricted(name, value).is_err_and(|error| error.message().contains("cannot encrypt")), "{name}");
        }
    }
}
