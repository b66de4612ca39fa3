//! Name lookups. They run in a network and a mount namespace of their own, where the only
//! source of names is a hosts file that the test wrote, so nothing can leave the machine.
#![cfg(target_os = "linux")]

use heeler_rig::{Run, Sandbox};
use serde_json::Value;

use super::timed_out;

fn wait_with_hosts(sandbox: &Sandbox, hosts: &str) -> Run {
    sandbox.write("nsswitch.conf", "hosts: files\n");
    let script = r#"mount --bind nsswitch.conf /etc/nsswitch.conf && mount --bind "$0" /etc/hosts &&
        exec heeler wait --json app.invalid:80 http://app.invalid "$@""#;
    sandbox.command("unshare").args([
        "--map-root-user",
        "--net",
        "--mount",
        "sh",
        "-c",
        script,
        hosts,
    ])
}

fn both_say(text: &'static str) -> impl Fn(&Value) -> bool {
    move |result| (0..2).all(|index| result["targets"][index]["last"].to_string().contains(text))
}

#[test]
fn a_name_that_does_not_resolve_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("hosts", "");
    timed_out(|| wait_with_hosts(&sandbox, "hosts"), both_say("app.invalid does not resolve"));
}

#[test]
fn a_lookup_that_never_returns_does_not_hold_up_the_exit() {
    let sandbox = Sandbox::new();
    sandbox.command("mkfifo").arg("hosts").ok();
    timed_out(|| wait_with_hosts(&sandbox, "hosts"), both_say("no answer to the name lookup"));
}
