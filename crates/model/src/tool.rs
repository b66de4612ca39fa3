//! A tool call, and what the three runtimes' names for their tools mean.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Delegation;

#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub id: String,
    /// The runtime's own name.
    pub name: String,
    /// The runtime's own arguments. Free-form input, such as a patch, is a string.
    pub input: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Shell,
    /// Changes or writes a file.
    Edit,
    Delegate,
    /// Opens a question for the person.
    Question,
    Other,
}

impl ToolCall {
    pub fn kind(&self) -> ToolKind {
        match self.name.as_str() {
            "Bash" | "bash" | "exec_command" | "shell" | "shell_command" | "local_shell" => {
                ToolKind::Shell
            }
            "Edit" | "MultiEdit" | "Write" | "NotebookEdit" | "edit" | "multiedit" | "write"
            | "patch" | "apply_patch" => ToolKind::Edit,
            "Agent" | "Task" | "task" => ToolKind::Delegate,
            "AskUserQuestion" | "question" => ToolKind::Question,
            // Codex's hooks put the namespace in front of these two, with no separator.
            name if name.ends_with("spawn_agent") && !name.starts_with("mcp__") => {
                ToolKind::Delegate
            }
            name if name.ends_with("request_user_input") => ToolKind::Question,
            _ => ToolKind::Other,
        }
    }

    /// The first of these arguments that is a string.
    pub fn argument(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.input.get(key)?.as_str())
    }

    /// The line that a shell tool runs.
    pub fn command(&self) -> Option<&str> {
        if self.kind() != ToolKind::Shell {
            return None;
        }
        // Older Codex versions pass `["bash", "-lc", line]`.
        self.argument(&["command", "cmd"])
            .or_else(|| self.input.get("command")?.as_array()?.last()?.as_str())
    }

    pub fn file_path(&self) -> Option<&str> {
        self.argument(&["file_path", "filePath", "notebook_path", "path"])
    }

    /// What a person needs to recognise the call: its command, file, question or task.
    pub fn detail(&self) -> Option<String> {
        if let Some(questions) = self.input.get("questions").and_then(Value::as_array) {
            let texts: Vec<&str> = questions
                .iter()
                .filter_map(|asked| asked.get("question").or(asked.get("title"))?.as_str())
                .collect();
            return (!texts.is_empty()).then(|| texts.join(" "));
        }
        const TELLING: [&str; 8] =
            ["command", "target", "url", "pattern", "query", "description", "task_name", "plan"];
        self.command()
            .or_else(|| self.file_path())
            .or_else(|| self.argument(&TELLING))
            .or_else(|| self.input.as_str())
            .map(str::to_owned)
    }

    /// The task that this call hands to a sub-agent, if it does.
    pub fn delegation(&self) -> Option<Delegation> {
        if self.kind() != ToolKind::Delegate {
            return None;
        }
        let owned = |keys: &[&str]| self.argument(keys).map(str::to_owned);
        // Codex's multi-agent v2, known by `task_name`, declares its message as encrypted.
        let readable = self.input.get("task_name").is_none();
        Some(Delegation {
            call_id: self.id.clone(),
            agent_type: owned(&["subagent_type", "agent_type"]),
            description: owned(&["description", "task_name"]),
            task: owned(&["prompt", "message"]).filter(|_| readable),
        })
    }
}
