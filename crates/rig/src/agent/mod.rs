//! The real agents: how each is set up offline, started and driven.

mod claude;
mod codex;
mod launch;
mod opencode;
mod runtime;
mod terminal;

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

pub(crate) use codex::CODE_MODE_MODEL;
pub use launch::Launch;
pub use runtime::Runtime;
use serde_json::Value;
pub use terminal::Agent;

use crate::{Model, Sandbox, Signal, isolation, locked, until};

/// What a sandbox keeps for its agents.
#[derive(Default)]
pub(crate) struct Stage {
    model: OnceLock<Model>,
    slot: OnceLock<Arc<File>>,
    prepared: Mutex<BTreeSet<Runtime>>,
    started: AtomicUsize,
}

/// How a runtime's terminal interface looks, and what it takes.
struct Screens {
    /// Any one of these shows when it takes a prompt.
    ready: &'static [&'static str],
    busy: &'static [&'static str],
    error: &'static str,
    permission: &'static [&'static str],
    question: &'static str,
    /// How long a new dialog ignores keys.
    dialog_delay: Duration,
    interrupt: &'static [&'static str],
    new_conversation: &'static str,
    quit: &'static str,
}

impl Sandbox {
    /// The scripted model that all of this sandbox's agents talk to.
    pub fn model(&self) -> &Model {
        self.stage.model.get_or_init(Model::start)
    }

    /// Puts a runtime on the `PATH` and points it at the scripted model, without starting it. Call
    /// it before `heeler install`. It keeps the settings that are there already.
    pub fn prepare(&self, runtime: Runtime) {
        if locked(&self.stage.prepared).insert(runtime) {
            self.add_program(runtime.name(), &runtime.program());
            match runtime {
                Runtime::Claude => claude::prepare(self),
                Runtime::Codex => codex::prepare(self),
                Runtime::Opencode => opencode::prepare(self),
            }
        }
    }

    /// Prepares a runtime, and runs `heeler install` for it with `flags`.
    #[track_caller]
    pub fn install(&self, runtime: Runtime, flags: &[&str]) {
        self.prepare(runtime);
        self.heeler(["install", runtime.name()]).args(flags).ok();
    }

    /// An agent to set options on, and then to start.
    pub fn agent(&self, runtime: Runtime) -> Launch<'_> {
        self.prepare(runtime);
        Launch::new(self, runtime)
    }

    /// Starts an agent in a terminal, and waits until it takes a prompt.
    #[track_caller]
    pub fn start(&self, runtime: Runtime) -> Agent<'_> {
        self.agent(runtime).start()
    }

    /// The pid of the daemon that hosts this sandbox's Codex threads.
    #[track_caller]
    pub fn codex_daemon(&self) -> u32 {
        until("Codex's daemon", || codex::daemon_pid(self))
    }

    pub(crate) fn model_report(&self) -> String {
        self.stage.model.get().map(Model::report).unwrap_or_default()
    }

    /// Where there is no `/proc`, nothing else finds Codex's daemon.
    pub(crate) fn end_daemons(&self) {
        if let Some(pid) = codex::daemon_pid(self).filter(|_| isolation::network().is_none()) {
            let _ = isolation::send(pid, Signal::KILL);
        }
        codex::remove_socket(self);
        claude::remove_sockets(self);
    }
}

/// Adds the keys that a JSON file lacks, and keeps what a test or heeler put there.
fn add_json_defaults(sandbox: &Sandbox, path: &str, defaults: Value) {
    fn add(present: &mut Value, defaults: Value) {
        match (present, defaults) {
            (Value::Object(present), Value::Object(defaults)) => {
                for (key, default) in defaults {
                    add(present.entry(key).or_insert(Value::Null), default);
                }
            }
            (present @ Value::Null, default) => *present = default,
            _ => {}
        }
    }
    let present = std::fs::read(sandbox.path(path)).map_or(Value::Null, |text| {
        serde_json::from_slice(&text).unwrap_or_else(|error| panic!("{path}: {error}"))
    });
    let mut merged = present.clone();
    add(&mut merged, defaults);
    if merged != present {
        sandbox.write(path, format!("{merged:#}\n"));
    }
}
