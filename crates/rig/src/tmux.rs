//! Terminals: panes of the sandbox's own tmux server.

use std::ffi::OsStr;
use std::path::Path;

use crate::{Run, Sandbox, Signal, is_running, signal, until};

pub(crate) const SOCKET_NAME: &str = "rig";
/// A pane outlives its program, so that a failing test can show the last screen.
pub(crate) const SETTINGS: &str = "set -g remain-on-exit on\nset -g escape-time 0\n\
    set -g default-terminal xterm-256color\n";

/// One terminal, 150 columns by 50 rows, in a tmux session of its own.
pub struct Pane<'a> {
    sandbox: &'a Sandbox,
    id: String,
    pid: u32,
}

impl Sandbox {
    /// A tmux command for the sandbox's own server.
    pub fn tmux(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        let settings = self.root().join("tmux.conf");
        self.command("tmux").args(["-u", "-L", SOCKET_NAME, "-f"]).arg(settings).args(arguments)
    }

    /// Starts a program in a new terminal, in the project. `heeler` is on the `PATH`.
    #[track_caller]
    pub fn terminal(&self, command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Pane<'_> {
        self.terminal_in(&self.project(), command)
    }

    #[track_caller]
    pub fn terminal_in(
        &self,
        folder: &Path,
        command: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Pane<'_> {
        let size = ["-x", "150", "-y", "50"];
        let new_session = self.tmux(["new-session", "-dPF", "#{pane_id} #{pane_pid}"]).args(size);
        // A pane inherits the environment of the server, which may predate `set_env`.
        let variables = self.environment().into_iter().map(|(mut pair, value)| {
            pair.extend([OsStr::new("="), &value]);
            pair
        });
        let printed =
            new_session.arg("-c").arg(folder).arg("env").args(variables).args(command).ok();
        let (id, pid) = printed.trim().split_once(' ').expect("tmux prints the pane and its pid");
        Pane { sandbox: self, id: id.to_owned(), pid: pid.parse().expect("a pid is a number") }
    }

    /// A person's terminal: a tmux client that shows `pane`, itself in a pane.
    #[track_caller]
    pub fn attach(&self, pane: &Pane) -> Pane<'_> {
        let attach = ["env", "-u", "TMUX", "tmux", "-u", "-L", SOCKET_NAME, "attach", "-t"];
        let client = self.terminal(attach.into_iter().chain([pane.id()]));
        self.see_client_at(pane);
        client
    }

    /// Waits until the only tmux client shows `pane`.
    #[track_caller]
    pub fn see_client_at(&self, pane: &Pane) {
        until(&format!("the client to show terminal {}", pane.id), || {
            self.tmux(["list-clients", "-F", "#{pane_id}"]).ok().trim() == pane.id
        });
    }

    /// The screen of every terminal.
    pub(crate) fn screens(&self) -> String {
        let print = |arguments: &[&str]| {
            let output = self.tmux(arguments).into_command().output();
            output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
        };
        let panes = print(&["list-panes", "-aF", "#{pane_id}"]).unwrap_or_default();
        let mut screens = String::new();
        for pane in panes.lines() {
            screens += &format!("---- terminal {pane}\n");
            let screen = print(&["capture-pane", "-pt", pane]).unwrap_or_default();
            let filled = screen.lines().filter(|line| !line.trim().is_empty());
            screens.extend(filled.map(|line| format!("| {line}\n")));
        }
        screens
    }
}

impl Pane<'_> {
    /// tmux's id, such as `%3`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The pid of the program itself.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn screen(&self) -> String {
        self.tmux("capture-pane").arg("-p").ok()
    }

    /// Expands a tmux format, such as `#{pane_title}` or `#{pane_tty}`.
    pub fn format(&self, format: &str) -> String {
        self.tmux("display-message").args(["-p", format]).ok().trim_end().to_owned()
    }

    /// Waits until `text` is on the screen, and gives that screen.
    #[track_caller]
    pub fn see(&self, text: &str) -> String {
        let shown = || Some(self.screen()).filter(|screen| screen.contains(text));
        until(&format!("{text:?} on terminal {}", self.id), shown)
    }

    /// Waits until `text` is not on the screen.
    #[track_caller]
    pub fn see_gone(&self, text: &str) {
        until(&format!("{text:?} to leave terminal {}", self.id), || !self.screen().contains(text));
    }

    /// Types `text` as it is, with no Enter.
    pub fn type_text(&self, text: &str) {
        // tmux takes a final semicolon for the end of its own command.
        let text = text.strip_suffix(';').map_or(text.to_owned(), |head| format!("{head}\\;"));
        self.tmux("send-keys").args(["-l", "--", &text]).ok();
    }

    /// Presses a key, by tmux's name for it: `Enter`, `Escape`, `Down`, `C-c`.
    pub fn press(&self, key: &str) {
        self.tmux("send-keys").arg(key).ok();
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.tmux("resize-window").args(["-x", &columns.to_string(), "-y", &rows.to_string()]).ok();
    }

    /// Waits until the program has ended. Gives its exit code, or nothing if a signal ended it.
    #[track_caller]
    pub fn wait_exit(&self) -> Option<i32> {
        until(&format!("the program in terminal {} to end", self.id), || {
            let ending = self.format("#{pane_dead_status}:#{pane_dead_signal}");
            if ending == ":" && !is_running(self.pid) {
                // tmux can miss the signal that tells it of the end.
                signal(self.format("#{pid}").parse().expect("a pid is a number"), Signal::CHILD);
            }
            (ending != ":").then(|| ending.trim_end_matches(':').parse().ok())
        })
    }

    fn tmux(&self, command: &str) -> Run {
        self.sandbox.tmux([command, "-t", &self.id])
    }
}
