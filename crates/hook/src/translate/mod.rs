//! Translates what a payload itself says. Nothing here knows about earlier calls.

mod command_hook;
mod opencode;

use heeler_model::{DelegationEnd, Event, PromptOrigin, ToolCall, ToolKind, ToolOutcome};
use serde_json::Value;

pub(crate) use self::command_hook::{BATCH, NEXT_REQUEST, command_hook};
pub(crate) use self::opencode::opencode;
use crate::{HookEvent, Phase};

fn prompt(event: &mut HookEvent, text: String) {
    event.phase = Phase::Prompt;
    let origin = match PromptOrigin::of_text(&text) {
        PromptOrigin::Person if event.agent.is_some() => PromptOrigin::Parent,
        origin => origin,
    };
    event.push(Event::Prompt { origin, text });
}

fn start_call(event: &mut HookEvent, call: &ToolCall) {
    event.phase = Phase::BeforeTool;
    event.push(Event::ToolStarted(call.clone()));
    if let Some(delegation) = call.delegation() {
        event.push(Event::Delegated(delegation));
    }
}

/// A delegating call that did not succeed started nothing that could end later.
pub(crate) fn end_call(
    event: &mut HookEvent,
    call: &ToolCall,
    outcome: ToolOutcome,
    output: String,
) {
    let failed_delegation = (call.kind() == ToolKind::Delegate
        && outcome != ToolOutcome::Succeeded)
        .then(|| DelegationEnd::new(Some(&call.id), None, outcome, Some(&output)));
    event.push(Event::ToolEnded { call_id: call.id.clone(), outcome, output });
    if let Some(end) = failed_delegation {
        event.push(Event::DelegationEnded(end));
    }
}

fn child_started(call: &ToolCall, child: &str) -> Event {
    Event::ChildStarted {
        call_id: Some(call.id.clone()),
        child: child.to_owned(),
        agent_type: call.argument(&["subagent_type", "agent_type"]).map(str::to_owned),
    }
}

/// A result as the model would read it, whichever shape the tool gave it.
fn output_text(response: &Value) -> String {
    let joined = |parts: Vec<&str>| parts.join("\n");
    match response {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(blocks) if blocks.iter().all(|block| block["text"].is_string()) => {
            joined(blocks.iter().filter_map(|block| block["text"].as_str()).collect())
        }
        _ if response["content"].is_array() => output_text(&response["content"]),
        _ if response["stdout"].is_string() => {
            let streams = ["stdout", "stderr"].map(|stream| response[stream].as_str());
            joined(streams.into_iter().flatten().filter(|text| !text.is_empty()).collect())
        }
        _ => response.to_string(),
    }
}

fn owned(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
