//! Claude Code, offline.

use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Screens, add_json_defaults};
use crate::Sandbox;
use crate::model::ASKING_COMMANDS;

const KEY: &str = "sk-ant-dummy-00000000000000000000";

pub(super) const SCREENS: Screens = Screens {
    ready: &["for shortcuts", "shift+tab", "mode on"],
    busy: &["esc to interrupt"],
    error: "API Error",
    permission: &["Do you want to"],
    question: "to select",
    dialog_delay: Duration::from_millis(600),
    interrupt: &["Escape"],
    new_conversation: "/clear",
    quit: "/exit",
};

pub(super) fn prepare(sandbox: &Sandbox) {
    sandbox.set_env("CLAUDE_CONFIG_DIR", sandbox.folder("~/.claude"));
    sandbox.set_env("ANTHROPIC_API_KEY", KEY);
    sandbox.set_env("ANTHROPIC_BASE_URL", sandbox.model().url());
    sandbox.set_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    sandbox.set_env("CLAUDE_CODE_MAX_RETRIES", "1");
    let first_run = json!({
        "hasCompletedOnboarding": true,
        "hasSeenAutoDefaultNudge": true,
        "hasSeenAutoDefaultNotice": true,
        "customApiKeyResponses": { "approved": [KEY[KEY.len() - 20..]], "rejected": [] },
    });
    add_json_defaults(sandbox, "~/.claude/.claude.json", first_run);
    // Before any starts: a running Claude Code can overwrite what is added to that file later.
    trust(sandbox, &sandbox.project().to_string_lossy());
    let ask = ASKING_COMMANDS.map(|command| format!("Bash({command}*)"));
    let settings = json!({
        "permissions": { "defaultMode": "default", "allow": ["Bash"], "ask": ask },
        "skipDangerousModePermissionPrompt": true,
        "prefersReducedMotion": true,
    });
    add_json_defaults(sandbox, "~/.claude/settings.json", settings);
}

pub(super) fn trust(sandbox: &Sandbox, folder: &str) {
    let trusted = json!({ "projects": { folder: { "hasTrustDialogAccepted": true } } });
    add_json_defaults(sandbox, "~/.claude/.claude.json", trusted);
}

/// The session's record in the registry, unless it is being rewritten.
pub(super) fn record(sandbox: &Sandbox, pid: u32) -> Option<Value> {
    let path = sandbox.path(format!("~/.claude/sessions/{pid}.json"));
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

/// The service behind background sessions keeps its sockets outside the sandbox, in a folder that
/// is named by a digest of the sandbox's own.
pub(super) fn remove_sockets(sandbox: &Sandbox) {
    let digest = Sha256::digest(sandbox.path("~/.claude").as_os_str().as_encoded_bytes());
    let name: String = digest[..4].iter().map(|byte| format!("{byte:02x}")).collect();
    let user = rustix::process::getuid().as_raw();
    let _ = std::fs::remove_dir_all(format!("/tmp/cc-daemon-{user}/{name}"));
}
