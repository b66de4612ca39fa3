//! The Claude Code session that started this server.
//!
//! `/clear` neither restarts nor tells the server, so the session's id always comes from the
//! process's registry record, never from the environment.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use heeler_deliver::Recipient;
use heeler_model::Provider;
use heeler_observe::claude::registry::Record;
use heeler_state::Dirs;
use heeler_tools::permissions::ClaudeSettings;
use heeler_tools::{Caller, Role, Toolbox};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

/// At 120 s Claude Code backgrounds a call itself, and its result would cross `/clear`.
const PATIENCE: Duration = Duration::from_secs(110);
const MAX_ANCESTORS: usize = 8;

pub(super) struct Claude {
    host: Host,
    _watcher: Option<RecommendedWatcher>,
}

#[derive(Clone)]
struct Host {
    config: PathBuf,
    project: PathBuf,
    pid: Option<u32>,
}

impl Claude {
    pub(super) fn find(dirs: &Dirs, toolbox: &Arc<Toolbox>) -> Self {
        let pid =
            std::iter::successors(Some(std::process::id()), |pid| heeler_process::parent(*pid))
                .take(MAX_ANCESTORS)
                .find(|pid| {
                    Record::read(&Record::path(&dirs.claude, *pid))
                        .is_ok_and(|r| r.process().is_some())
                });
        let project = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        let project = project.unwrap_or_else(|| super::stranger().cwd);
        let host = Host { config: dirs.claude.clone(), project, pid };
        Self { _watcher: host.close_when_cleared(Arc::clone(toolbox)), host }
    }

    pub(super) fn permit(&self, command: &str) -> Result<(), String> {
        self.host.settings().permit(command)
    }

    pub(super) fn caller(&self) -> Caller {
        let limit = std::env::var("MCP_TOOL_TIMEOUT").ok().and_then(|millis| millis.parse().ok());
        let limit = limit.map_or(Duration::MAX, |millis| Duration::from_millis(millis) / 10 * 9);
        let stranger = Caller { limit, patience: PATIENCE.min(limit), ..super::stranger() };
        let Some(record) = self.host.record() else { return stranger };
        let subagents = record.transcript(&self.host.config).with_extension("").join("subagents");
        let host = self.host.clone();
        Caller {
            session: Some((Provider::Claude, record.session_id.clone())),
            role: if subagents.exists() { Role::Either } else { Role::Root },
            cwd: record.cwd.clone().map_or(stranger.cwd, PathBuf::from),
            route: Arc::new(move || host.recipient(&record)),
            ..stranger
        }
    }
}

impl Host {
    fn record(&self) -> Option<Record> {
        Record::read(&Record::path(&self.config, self.pid?)).ok()
    }

    fn arguments(&self) -> Vec<String> {
        let pid = self.pid.unwrap_or_else(std::os::unix::process::parent_id);
        heeler_process::arguments(pid)
    }

    fn settings(&self) -> ClaudeSettings {
        ClaudeSettings::read(&self.config, &self.project, &self.arguments())
    }

    fn recipient(&self, record: &Record) -> Result<Recipient, String> {
        let reads_on =
            self.arguments().join(" ").replace('=', " ").contains("--input-format stream-json");
        if record.is_headless() && !reads_on {
            return Err("`claude -p` ends with its turn".into());
        }
        if record.messaging_socket_path.is_none() {
            return Err("this Claude Code has no inbox".into());
        }
        self.refusal().map_or(Ok(()), Err)?;
        let host = self.clone();
        let recipient = Recipient::claude(&self.config, record.pid, &record.session_id);
        Ok(recipient.map_err(|why| why.detail)?.unless(move || host.refusal()))
    }

    fn refusal(&self) -> Option<String> {
        let cause = "the user has set Claude Code's `crossSessionInbound` to `refuse`";
        self.settings().refuses_messages().then(|| cause.into())
    }

    fn close_when_cleared(&self, toolbox: Arc<Toolbox>) -> Option<RecommendedWatcher> {
        let (host, mut current) = (self.clone(), self.record()?.session_id);
        let on_change = move |event: notify::Result<notify::Event>| {
            // Reading the record is an event too.
            if event.is_ok_and(|event| !event.kind.is_access())
                && let Some(record) = host.record().filter(|record| record.session_id != current)
            {
                toolbox.close(&std::mem::replace(&mut current, record.session_id));
            }
        };
        let mut watcher = notify::recommended_watcher(on_change).ok()?;
        watcher.watch(&Record::path(&self.config, self.pid?), RecursiveMode::NonRecursive).ok()?;
        Some(watcher)
    }
}
