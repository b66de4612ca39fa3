//! A request to the model, in one shape for all three APIs.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Instant, SystemTime};

use serde_json::Value;

use crate::Runtime;

#[derive(Debug)]
pub struct Request {
    pub runtime: Runtime,
    /// When its last byte arrived.
    pub at: Instant,
    pub time: SystemTime,
    /// The names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    /// The conversation so far, without the system prompt.
    pub items: Vec<Item>,
    /// The session's id, as the runtime sent it. Only opencode sends a sub-agent's own.
    pub session_id: Option<String>,
    /// It is no part of a conversation: it asks for a title, say.
    pub aside: bool,
    /// The agent's number, where its base URL can carry one.
    pub(crate) agent: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// A prompt, a wake, or context that the runtime or a hook added.
    Message(String),
    ToolResult(String),
    Reply(String),
    Call {
        id: String,
        tool: String,
    },
}

impl Item {
    pub(crate) fn is_from_model(&self) -> bool {
        matches!(self, Self::Reply(_) | Self::Call { .. })
    }

    fn told(&self) -> Option<&str> {
        match self {
            Self::Message(text) | Self::ToolResult(text) => Some(text),
            Self::Reply(_) | Self::Call { .. } => None,
        }
    }
}

impl Request {
    /// Every message and tool result of the conversation, in order.
    pub fn text(&self) -> String {
        joined(&self.items)
    }

    /// The messages and tool results since the model's last reply.
    pub fn news(&self) -> String {
        joined(self.since_last_reply())
    }

    pub fn tool_results(&self) -> Vec<&str> {
        let results = self.items.iter().filter(|item| matches!(item, Item::ToolResult(_)));
        results.filter_map(Item::told).collect()
    }

    fn since_last_reply(&self) -> &[Item] {
        self.items.rsplit(Item::is_from_model).next().unwrap_or_default()
    }
}

/// The newest part of the request, cut to fit a failure's report.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let session = self.session_id.as_deref().unwrap_or("?");
        write!(f, "{} {session}, {} items", self.runtime, self.items.len())?;
        for text in self.since_last_reply().iter().filter_map(Item::told) {
            write!(f, "\n    {:?}", text.chars().take(400).collect::<String>())?;
        }
        Ok(())
    }
}

fn joined(items: &[Item]) -> String {
    items.iter().filter_map(Item::told).collect::<Vec<_>>().join("\n")
}
