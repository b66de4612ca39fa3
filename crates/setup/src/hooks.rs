//! heeler's entries in the `hooks` object, which Claude Code and Codex lay out alike.

use std::path::Path;

use heeler_model::Provider;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Goal;
use crate::json::Json;

const SHARED_EVENTS: [&str; 10] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "Interrupt",
    "SessionEnd",
];
/// Ends a command whose program is not named `heeler`, so that it can be found again.
const SIGNATURE: &str = " # heeler";

pub(crate) fn events(provider: Provider) -> impl Iterator<Item = &'static str> {
    let own: &[&str] = match provider {
        Provider::Claude => &["PostToolUseFailure", "PostToolBatch", "StopFailure"],
        _ => &["PreModelRequest", "PostModelRequest"],
    };
    SHARED_EVENTS.into_iter().chain(own.iter().copied())
}

/// One of heeler's handlers, and where it is.
pub(crate) struct Entry {
    pub(crate) event: String,
    pub(crate) group: usize,
    pub(crate) index: usize,
    pub(crate) binary: String,
    pub(crate) guard: bool,
    pub(crate) handler: Value,
    /// Its group holds no other handler.
    is_alone: bool,
}

pub(crate) fn entries(hooks: &Value) -> Vec<Entry> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut entries = Vec::new();
    for (event, groups) in hooks.as_object().into_iter().flatten() {
        for (group, members) in list(groups).iter().enumerate() {
            let handlers = list(&members["hooks"]);
            let is_alone = handlers.len() == 1;
            for (index, handler) in handlers.into_iter().enumerate() {
                if let Some((binary, guard)) = handler["command"].as_str().and_then(read_command) {
                    let event = event.clone();
                    entries.push(Entry { event, group, index, binary, guard, handler, is_alone });
                }
            }
        }
    }
    entries
}

/// The program and the guard flag of a command that runs `heeler hook` and nothing else.
fn read_command(command: &str) -> Option<(String, bool)> {
    let words = shlex::split(command)?;
    let [binary, subcommand, flags @ ..] = words.as_slice() else { return None };
    let is_flag =
        |word: &String| ["--guard", "--provider", "claude", "codex"].contains(&word.as_str());
    let is_heeler = Path::new(binary).ends_with("heeler") || command.ends_with(SIGNATURE);
    (is_heeler && subcommand == "hook" && flags.iter().all(is_flag))
        .then(|| (binary.clone(), flags.iter().any(|flag| flag == "--guard")))
}

fn command(provider: Provider, binary: &str, guard: bool) -> Result<String, String> {
    let program = shlex::try_quote(binary).map_err(|error| error.to_string())?;
    let guard = if guard { " --guard" } else { "" };
    let signature = if Path::new(binary).ends_with("heeler") { "" } else { SIGNATURE };
    Ok(format!("{program} hook --provider {provider}{guard}{signature}"))
}

/// Handlers are changed where they stand and new groups go last, because Codex keys its trust in
/// every tool's hooks by their positions.
pub(crate) fn edit(document: &mut Json, provider: Provider, goal: &Goal) -> Result<(), String> {
    let found = entries(&document.get(&["hooks"])?);
    let had_guard = found.iter().any(|entry| entry.guard);
    // From the last, so that a removal moves nothing that is still to be visited.
    for (position, entry) in found.iter().enumerate().rev() {
        let is_repeat = found[..position].iter().any(|earlier| earlier.event == entry.event);
        let wanted = match goal {
            Goal::Install { .. } if is_repeat => None,
            Goal::Install { binary, guard } => {
                Some(command(provider, binary.text()?, *guard || had_guard)?)
            }
            Goal::RemoveGuard if !entry.guard => continue,
            Goal::RemoveGuard => Some(command(provider, &entry.binary, false)?),
            Goal::Remove => None,
        };
        let (group, index) = (entry.group.to_string(), entry.index.to_string());
        let path = ["hooks", &entry.event, &group, "hooks", &index, "command"];
        match wanted {
            Some(command) if entry.handler["command"] == command => {}
            Some(command) => document.set(&path, &command.into())?,
            None if entry.is_alone => document.remove(&path[..3])?,
            None => document.remove(&path[..5])?,
        }
    }
    let Goal::Install { binary, guard } = goal else { return Ok(()) };
    let command = command(provider, binary.text()?, *guard || had_guard)?;
    for event in events(provider).filter(|event| found.iter().all(|entry| entry.event != *event)) {
        // Codex warns of a longer timeout for these two.
        let timeout = if matches!(event, "SessionEnd" | "Interrupt") { 3 } else { 10 };
        let group =
            json!({ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] });
        document.push(&["hooks", event], &group)?;
    }
    Ok(())
}

impl Entry {
    /// The key and the hash under which Codex stores the user's trust in this handler. heeler
    /// only ever reads them.
    pub(crate) fn codex_trust(&self, file: &Path) -> (String, String) {
        let mut event = String::new();
        for letter in self.event.chars() {
            if letter.is_ascii_uppercase() && !event.is_empty() {
                event.push('_');
            }
            event.push(letter.to_ascii_lowercase());
        }
        let (command, timeout) = (&self.handler["command"], &self.handler["timeout"]);
        let handler =
            json!({ "async": false, "command": command, "timeout": timeout, "type": "command" });
        let digest = Sha256::digest(json!({ "event_name": event, "hooks": [handler] }).to_string());
        let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        (
            format!("{}:{event}:{}:{}", file.display(), self.group, self.index),
            format!("sha256:{hex}"),
        )
    }
}
