//! The whole files that `heeler install` puts in the hosts' folders.

use heeler_model::Provider;

use crate::Goal;

pub(crate) struct Embedded {
    pub(crate) provider: Provider,
    /// Under `~/.claude`, `~/.codex` or `~/.config/opencode`.
    pub(crate) path: &'static str,
    pub(crate) text: &'static str,
}

/// Commands, agents and skills. Each text must mention heeler: see [`is_ours`].
pub(crate) const FILES: &[Embedded] = &[
    Embedded { provider: Provider::Claude, path: "commands/heeler-rule.md", text: RULE_COMMAND },
    Embedded {
        provider: Provider::Claude,
        path: "agents/heeler-conversation-analyzer.md",
        text: ANALYZER,
    },
    Embedded { provider: Provider::Codex, path: "skills/heeler-rule/SKILL.md", text: RULE_COMMAND },
    Embedded { provider: Provider::Opencode, path: "commands/heeler-rule.md", text: RULE_COMMAND },
];

/// Its front matter is valid both for a command and for a skill.
const RULE_COMMAND: &str = include_str!("../plugins/claude/commands/heeler-rule.md");
const ANALYZER: &str = include_str!("../plugins/claude/agents/heeler-conversation-analyzer.md");

pub(crate) const OPENCODE_PLUGIN: &str = include_str!("../plugins/opencode/heeler.ts");
const OPTIONS_LINE: &str = "const INSTALLED: Options = ";
const VERSION_LINE: &str = "const VERSION = ";

/// Tells any version of heeler's file from another that has its name.
fn is_ours(text: &str) -> bool {
    text.contains("heeler")
}

/// The file's new text, or `None` for no file.
pub(crate) fn edit(
    before: Option<&str>,
    text: &str,
    goal: &Goal,
) -> Result<Option<String>, String> {
    match (goal, before.map(is_ours)) {
        (Goal::Install { .. }, Some(false)) => Err("it is not heeler's file: move it away".into()),
        (Goal::Install { .. }, _) => Ok(Some(text.to_owned())),
        (Goal::Remove, Some(true)) => Ok(None),
        _ => Ok(before.map(str::to_owned)),
    }
}

/// What an installed copy of the opencode plugin says of itself.
#[derive(Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct PluginOptions {
    pub(crate) binary: String,
    pub(crate) guard: bool,
}

impl PluginOptions {
    pub(crate) fn of(plugin: &str) -> Self {
        constant(plugin, OPTIONS_LINE)
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default()
    }

    fn written_into(&self, plugin: &str) -> Result<String, String> {
        let old = constant(plugin, OPTIONS_LINE).ok_or("it has no line of options")?;
        let new = serde_json::to_string(self).map_err(|error| error.to_string())?;
        Ok(plugin.replacen(&format!("{OPTIONS_LINE}{old}"), &format!("{OPTIONS_LINE}{new}"), 1))
    }
}

pub(crate) fn plugin_version(plugin: &str) -> Option<&str> {
    Some(constant(plugin, VERSION_LINE)?.trim_matches('"'))
}

fn constant<'a>(plugin: &'a str, opening: &str) -> Option<&'a str> {
    Some(plugin.lines().find_map(|line| line.strip_prefix(opening))?.trim_end_matches(';'))
}

pub(crate) fn edit_opencode_plugin(
    before: Option<&str>,
    goal: &Goal,
) -> Result<Option<String>, String> {
    let old = before.map(PluginOptions::of).unwrap_or_default();
    match (goal, before) {
        (Goal::Install { binary, guard }, _) => {
            let options =
                PluginOptions { binary: binary.text()?.into(), guard: *guard || old.guard };
            edit(before, &options.written_into(OPENCODE_PLUGIN)?, goal)
        }
        (Goal::RemoveGuard, Some(plugin)) if old.guard => {
            PluginOptions { guard: false, ..old }.written_into(plugin).map(Some)
        }
        _ => edit(before, OPENCODE_PLUGIN, goal),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_can_be_recognised_and_the_plugin_has_this_version() {
        assert!(FILES.iter().all(|file| is_ours(file.text)));
        assert_eq!(plugin_version(OPENCODE_PLUGIN), Some(crate::VERSION));
    }
}
