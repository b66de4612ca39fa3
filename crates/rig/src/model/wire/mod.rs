//! The three APIs. Each reads a request into [`Item`]s, and writes a step in its runtime's tools.

mod chat;
mod messages;
mod responses;

use serde_json::{Value, json};

use super::request::{Item, Request};
use super::script::Call;
use crate::Runtime;

/// The tokens that every reply reports as read and as written.
const INPUT_TOKENS: u64 = 120;
const OUTPUT_TOKENS: u64 = 8;

pub(super) trait Wire {
    fn runtime(&self) -> Runtime;
    fn session_header(&self) -> &'static str;
    fn is_aside(&self, body: &Value) -> bool {
        list(&body["tools"]).is_empty()
    }
    fn items(&self, body: &Value) -> Vec<Item>;
    /// The runtime's tool and input for a call. `number` is unique in the sandbox.
    fn tool(&self, call: &Call, request: &Request, number: usize) -> (String, Value);
    /// The events before a gate.
    fn opening(&self, reply: &Reply) -> Vec<Value>;
    fn closing(&self, reply: &Reply) -> Vec<Value>;
}

pub(super) fn for_path(path: &str) -> Option<&'static dyn Wire> {
    match path.split_once("/v1/")?.1 {
        "messages" => Some(&messages::Messages),
        "responses" => Some(&responses::Responses),
        "chat/completions" => Some(&chat::Chat),
        _ => None,
    }
}

pub(super) struct Reply {
    pub(super) number: usize,
    pub(super) model: Value,
    pub(super) text: Option<String>,
    pub(super) calls: Vec<ToolCall>,
}

pub(super) struct ToolCall {
    pub(super) id: String,
    pub(super) tool: String,
    pub(super) input: Value,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The texts of content that is one string or a list of parts.
fn texts(content: &Value) -> Vec<String> {
    match content {
        Value::String(text) => vec![text.clone()],
        parts => list(parts)
            .iter()
            .filter_map(|part| part.get("text").or(part.get("encrypted_content")).map(string))
            .collect(),
    }
}

fn menu(question: &str) -> Value {
    let option = |label| json!({ "label": label, "description": "A colour" });
    json!({ "question": question, "header": "Pick", "options": [option("Red"), option("Blue")] })
}
