//! dunst, on an X server and a D-Bus of the test's own.

#![cfg(target_os = "linux")]

use heeler_rig::{Running, Sandbox, until};
use serde_json::Value;

pub(crate) struct Desktop<'a> {
    sandbox: &'a Sandbox,
    _programs: [Running; 3],
}

/// These are system packages, which the test command cannot fetch. CI has them, or fails.
pub(crate) fn can_run() -> bool {
    let mut missing = vec!["dbus-daemon", "dunst", "Xvfb"];
    missing.retain(|program| which::which(program).is_err());
    if !missing.is_empty() {
        assert!(std::env::var_os("CI").is_none(), "CI lacks {missing:?}");
        // `eprintln!` would be captured, and so not be seen.
        let note = format!("\nSKIPPED: a desktop notification test needs {missing:?}\n");
        std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
    }
    missing.is_empty()
}

/// Gives the address, at which nothing listens until [`Desktop::start`].
pub(crate) fn name_the_bus(sandbox: &Sandbox) -> String {
    let address = format!("unix:path={}/run/bus", sandbox.root().display());
    sandbox.set_env("DBUS_SESSION_BUS_ADDRESS", &address);
    address
}

impl<'a> Desktop<'a> {
    pub(crate) fn start(sandbox: &'a Sandbox) -> Self {
        let address = name_the_bus(sandbox);
        // Its own configuration, so that the bus starts no service of the machine's.
        let rules = r#"<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>"#;
        let config = format!(
            r#"<busconfig><listen>{address}</listen><policy context="default">{rules}</policy></busconfig>"#
        );
        let config = format!("--config-file={}", sandbox.write("bus.conf", config).display());
        let mut bus =
            sandbox.command("dbus-daemon").args([&config, "--nofork", "--print-address"]).spawn();
        bus.next_line();
        let mut screen = sandbox
            .command("Xvfb")
            .args(["-displayfd", "1", "-nolisten", "tcp", "-nolisten", "unix"])
            .spawn();
        sandbox.set_env("DISPLAY", format!(":{}", screen.next_line()));
        sandbox.write(
            "~/.config/dunst/dunstrc",
            "[global]\nmarkup = full\nignore_dbusclose = true\nstack_duplicates = false\n\
             [urgency_normal]\ntimeout = 0\n",
        );
        let daemon = sandbox.command("dunst").spawn();
        until("dunst", || sandbox.command("dunstctl").arg("is-paused").run().code == 0);
        Self { sandbox, _programs: [daemon, screen, bus] }
    }

    /// The summary and body of each notification so far.
    pub(crate) fn shown(&self) -> Vec<(String, String)> {
        self.sandbox.command("dunstctl").arg("close-all").ok();
        let history = self.sandbox.command("dunstctl").arg("history").json();
        let text = |entry: &Value, key: &str| entry[key]["data"].as_str().unwrap().to_owned();
        let entries = history["data"][0].as_array().unwrap().iter();
        entries.map(|it| (text(it, "summary"), text(it, "body"))).collect()
    }
}
