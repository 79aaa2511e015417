//! What a JVM needs in order to load the Java bindings.

use std::fs;
use std::path::Path;

/// From version 24, a JVM warns on every rank unless it has this flag. Old ones refuse it.
const NATIVE_ACCESS: &str = "--enable-native-access=ALL-UNNAMED";
const FIRST_VERSION_THAT_WARNS: u32 = 24;

/// The flag to put before a program's arguments, if it is such a JVM. Hosts may differ in that.
pub fn native_access_flag(program: &Path) -> Option<&'static str> {
    if program.file_name()? == "java" && version_of(program)? >= FIRST_VERSION_THAT_WARNS {
        Some(NATIVE_ACCESS)
    } else {
        None
    }
}

/// Reads it from the file `release`, beside the folder `bin` of a JDK.
fn version_of(java: &Path) -> Option<u32> {
    let java = java.canonicalize().ok()?;
    let release = fs::read_to_string(java.parent()?.with_file_name("release")).ok()?;
    let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=\""))?;
    version.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_a_jvm_that_would_warn_gets_the_flag() {
        let folder = tempfile::tempdir().unwrap();
        let jdk = folder.path().join("jdk");
        fs::create_dir_all(jdk.join("bin")).unwrap();
        fs::write(jdk.join("bin/java"), "").unwrap();
        let link = folder.path().join("java");
        symlink(jdk.join("bin/java"), &link).unwrap();
        assert_eq!(native_access_flag(&link), None);
        for (version, is_given) in [("1.8.0_452", false), ("17.0.15", false), ("24", true), ("26-ea", true)] {
            fs::write(jdk.join("release"), format!("IMPLEMENTOR=\"any\"\nJAVA_VERSION=\"{version}\"\n")).unwrap();
            assert_eq!(native_access_flag(&link).is_some(), is_given, "{version}");
        }
        assert_eq!(native_access_flag(&jdk.join("bin/javac")), None);
    }
}
