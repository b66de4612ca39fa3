//! The three real programs, and where they come from.

use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use crate::cache;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runtime {
    Claude,
    Codex,
    Opencode,
}

impl Runtime {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Opencode];

    /// The program's name, which is also heeler's word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
        }
    }

    fn package_and_pin(self) -> (&'static str, &'static str) {
        match self {
            Self::Claude => ("@anthropic-ai/claude-code", "2.1.358"),
            Self::Codex => ("@openai/codex", "0.177.3"),
            Self::Opencode => ("opencode-ai", "1.19.5"),
        }
    }

    /// The pinned version, or the newest release when `HEELER_RIG_LATEST` is set.
    pub fn version(self) -> &'static str {
        static NEWEST: [OnceLock<String>; 3] = [const { OnceLock::new() }; 3];
        let (package, pin) = self.package_and_pin();
        if std::env::var_os("HEELER_RIG_LATEST").is_none() {
            return pin;
        }
        NEWEST[self as usize].get_or_init(|| {
            let mut npm = Command::new("npm");
            npm.args(["view", package, "version"]);
            cache::fetch(npm).unwrap_or_else(|error| panic!("{error}")).trim().to_owned()
        })
    }

    /// The `node_modules` that holds the program. The first call on a machine installs it.
    pub(super) fn modules(self) -> PathBuf {
        let installed = cache::npm_package(self.package_and_pin().0, self.version());
        installed.unwrap_or_else(|error| panic!("the tests need {self}: {error}"))
    }

    /// The native program, out of its platform's package.
    pub fn program(self) -> PathBuf {
        use std::env::consts::{ARCH, OS};
        let (os, vendor) =
            if OS == "macos" { ("darwin", "apple-darwin") } else { (OS, "unknown-linux-musl") };
        let cpu = if ARCH == "aarch64" { "arm64" } else { "x64" };
        self.modules().join(match self {
            Self::Claude => format!("@anthropic-ai/claude-code-{os}-{cpu}/claude"),
            Self::Codex => format!("@openai/codex-{os}-{cpu}/vendor/{ARCH}-{vendor}/bin/codex"),
            Self::Opencode => format!("opencode-{os}-{cpu}/bin/opencode"),
        })
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
