//! Other people's programs, installed into the rig's cache on first use. A peer that does not
//! install is reported, and its figures are left out.

use std::path::PathBuf;
use std::process::Command;

use heeler_rig::cache;

/// The program of the same name as a crate on crates.io.
pub(crate) fn from_crates(name: &str, version: &str) -> Option<PathBuf> {
    let installed = cache::cached(&format!("{name}-{version}"), |folder| {
        eprintln!("building {name} {version}, once");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["install", "--locked", name, "--version", version, "--root"]).arg(folder);
        cargo.current_dir(folder);
        cache::fetch(cargo).map(drop)
    });
    Some(reported(installed)?.join("bin").join(name))
}

/// The program of the same name as a Debian package, which is unpacked and not installed.
pub(crate) fn from_debian(name: &str) -> Option<PathBuf> {
    let unpacked = cache::cached(&format!("debian-{name}"), |folder| {
        let mut unpack = Command::new("sh");
        unpack.args(["-c", r#"apt-get download "$0" && dpkg -x ./*.deb ."#, name]);
        unpack.current_dir(folder);
        cache::fetch(unpack).map(drop)
    });
    Some(reported(unpacked)?.join("usr/bin").join(name))
}

pub(crate) fn abtop() -> Option<PathBuf> {
    from_crates("abtop", "0.5.5")
}

/// For an npm package: `reported(cache::npm_package(name, version))`.
pub(crate) fn reported(installed: Result<PathBuf, String>) -> Option<PathBuf> {
    installed.inspect_err(|error| eprintln!("a peer is left out: {error}")).ok()
}
