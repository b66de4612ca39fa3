//! The options of an agent that has not started yet.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use super::{Agent, CODE_MODE_MODEL, Runtime, claude, codex, opencode};
use crate::{Run, Sandbox, Script, cache};

#[must_use = "an agent does nothing until it is started"]
pub struct Launch<'a> {
    sandbox: &'a Sandbox,
    runtime: Runtime,
    /// The first part of its base URL's path, which tells its requests from the others'.
    number: usize,
    program: Vec<OsString>,
    arguments: Vec<String>,
    variables: Vec<String>,
    folder: PathBuf,
    trust_hooks: bool,
}

impl<'a> Launch<'a> {
    pub(super) fn new(sandbox: &'a Sandbox, runtime: Runtime) -> Self {
        let number = sandbox.stage.started.fetch_add(1, Ordering::SeqCst);
        let url = format!("{}/{number}", sandbox.model().url());
        let launch = Self {
            sandbox,
            runtime,
            number,
            program: vec![runtime.name().into()],
            arguments: Vec::new(),
            variables: Vec::new(),
            folder: sandbox.project(),
            trust_hooks: true,
        };
        match runtime {
            Runtime::Claude => launch.env("ANTHROPIC_BASE_URL", &url),
            // The daemon has one URL for all its threads.
            Runtime::Codex => launch,
            Runtime::Opencode => launch.env(opencode::URL_VARIABLE, &url),
        }
    }

    pub fn arg(mut self, argument: impl Into<String>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push(format!("{name}={value}"));
        self
    }

    /// Works in this folder, and not in the sandbox's project.
    pub fn cwd(self, folder: impl AsRef<Path>) -> Self {
        Self { folder: self.sandbox.folder(folder), ..self }
    }

    /// Codex: hosts the thread in the terminal's own process.
    pub fn no_daemon(self) -> Self {
        self.arg("--no-daemon")
    }

    /// Codex: takes a bundled model, with code mode and the second set of sub-agent tools.
    pub fn code_mode(self) -> Self {
        self.arg("-m").arg(CODE_MODE_MODEL)
    }

    /// Codex: starts through npm's Node.js launcher.
    pub fn through_npm(self) -> Self {
        let node = which::which("node").expect("the tests need Node.js");
        let launcher = self.runtime.modules().join("@openai/codex/bin/codex.js");
        Self { program: vec![node.into(), launcher.into()], ..self }
    }

    /// Codex: leaves the hooks for the person to review. Otherwise the rig trusts them all.
    pub fn untrusted_hooks(self) -> Self {
        Self { trust_hooks: false, ..self }
    }

    /// Claude Code: `plan`, `acceptEdits`, `auto` and so on. It refuses `bypassPermissions` to
    /// root, so that mode needs [`Sandbox::unprivileged`].
    pub fn permission_mode(self, mode: &str) -> Self {
        self.arg(format!("--permission-mode={mode}"))
    }

    /// Lets the agent call heeler's tools with no prompt, as a person who chose "always" would.
    pub fn allow_heeler(self) -> Self {
        match self.runtime {
            Runtime::Claude => self.arg("--allowedTools=mcp__heeler,mcp__plugin_heeler_heeler"),
            Runtime::Codex => {
                codex::allow_heeler(self.sandbox);
                self
            }
            Runtime::Opencode => self,
        }
    }

    /// Starts the agent in a terminal, and waits until it takes a prompt.
    #[track_caller]
    pub fn start(self) -> Agent<'a> {
        let agent = self.spawn();
        agent.ready();
        agent
    }

    /// Starts the agent in a terminal, and waits for nothing.
    #[track_caller]
    pub fn spawn(self) -> Agent<'a> {
        let command = self.command(None);
        let earlier_threads = codex::threads(self.sandbox);
        let pane = self.sandbox.terminal_in(&self.folder, command);
        Agent::new(self.sandbox, self.runtime, self.number, pane, earlier_threads)
    }

    /// `claude -p`, `codex exec` or `opencode run`, with the prompt that starts `script`.
    pub fn headless(self, script: Script) -> Run {
        let subcommand = match self.runtime {
            Runtime::Claude => "-p",
            Runtime::Codex => "exec",
            Runtime::Opencode => "run",
        };
        // Each of them reads an open input to its end before it starts.
        let shell = self.sandbox.command("sh").args(["-c", r#"exec env "$@" </dev/null"#, "sh"]);
        let prompt = self.sandbox.model().prompt_for(script);
        shell.args(self.command(Some(subcommand))).arg(prompt).cwd(&self.folder)
    }

    /// Gets everything ready, and gives the arguments for `env`.
    fn command(&self, subcommand: Option<&str>) -> Vec<OsString> {
        self.sandbox.stage.slot.get_or_init(cache::take_slot);
        let folder = self.folder.to_string_lossy();
        match self.runtime {
            Runtime::Claude => claude::trust(self.sandbox, &folder),
            Runtime::Codex => codex::trust(self.sandbox, &folder),
            Runtime::Opencode => {}
        }
        if self.runtime == Runtime::Codex && self.trust_hooks {
            codex::trust_hooks(self.sandbox, &self.folder);
        }
        let variables = self.variables.iter().map(OsString::from);
        let arguments = subcommand.into_iter().chain(self.arguments.iter().map(String::as_str));
        variables.chain(self.program.clone()).chain(arguments.map(OsString::from)).collect()
    }
}
