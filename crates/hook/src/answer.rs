//! What heeler says back, and each host's format for it.

use heeler_model::text::clean_text;
use heeler_model::{MARKER, Provider};
use serde_json::{Map, Value, json};

use crate::{HookEvent, Phase};

/// Claude Code moves a hook's text of over 10,000 characters to a file.
const MAX_CHARS: usize = 9000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    /// Refuses the call or the prompt, or keeps the turn from ending, with this reason.
    pub block: Option<String>,
    pub to_model: Vec<String>,
    pub to_person: Vec<String>,
}

impl Answer {
    /// Adds `other`. When both block, both reasons are given.
    pub fn merge(&mut self, other: Self) {
        self.block = match (self.block.take(), other.block) {
            (Some(first), Some(second)) => Some(format!("{first}\n\n{second}")),
            (first, second) => first.or(second),
        };
        self.to_model.extend(other.to_model);
        self.to_person.extend(other.to_person);
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Takes out the text for the model that an answer to `event` cannot carry. A block that
    /// comes too late to stop anything counts as such text.
    pub fn take_undeliverable(&mut self, event: &HookEvent) -> Vec<String> {
        if !matches!(event.phase, Phase::Prompt | Phase::BeforeTool | Phase::Stop) {
            self.to_model.extend(self.block.take());
        }
        let delivered = match (&mut self.block, event.phase) {
            // The reason for refusing a prompt is shown to the person, and no request follows.
            (Some(_), Phase::Prompt) => false,
            (Some(reason), _) => {
                self.to_model.drain(..).for_each(|text| *reason = format!("{reason}\n\n{text}"));
                true
            }
            (None, _) => event.reaches_model(),
        };
        if delivered { Vec::new() } else { std::mem::take(&mut self.to_model) }
    }

    /// One line of JSON in the format of the event's host, or `None` with nothing to say.
    pub fn render(&self, event: &HookEvent) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        let block = self.block.as_deref().map(marked);
        let to_model: Vec<String> = self.to_model.iter().map(|text| marked(text)).collect();
        let to_person: Vec<String> = self.to_person.iter().map(|text| marked(text)).collect();
        if event.provider == Provider::Opencode {
            let answer = json!({ "block": block, "to_model": to_model, "to_person": to_person });
            return Some(answer.to_string());
        }
        let mut answer = Map::new();
        let mut specific = Map::new();
        match (block, event.phase) {
            (None, _) => {}
            (Some(reason), Phase::BeforeTool) => {
                specific.insert("permissionDecision".into(), "deny".into());
                specific.insert("permissionDecisionReason".into(), reason.into());
            }
            (Some(reason), _) => {
                answer.insert("decision".into(), "block".into());
                answer.insert("reason".into(), reason.into());
            }
        }
        if !to_model.is_empty() && event.reaches_model() {
            specific.insert("additionalContext".into(), marked(&to_model.join("\n\n")).into());
        }
        if !to_person.is_empty() {
            answer.insert("systemMessage".into(), marked(&to_person.join("\n")).into());
        }
        if !specific.is_empty() {
            specific.insert("hookEventName".into(), event.name.as_str().into());
            answer.insert("hookSpecificOutput".into(), specific.into());
        }
        (!answer.is_empty()).then(|| Value::from(answer).to_string())
    }
}

fn marked(text: &str) -> String {
    let text = clean_text(text, MAX_CHARS);
    if text.starts_with(MARKER) { text } else { format!("{MARKER} {text}") }
}
