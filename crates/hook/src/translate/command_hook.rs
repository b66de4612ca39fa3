//! Claude Code's and Codex's hooks, which share their events and most of their fields.

use heeler_model::text::clean_line;
use heeler_model::{
    Background, Context, DelegationEnd, Event, InputRequest, PromptOrigin, Provider, Tokens,
    ToolCall, ToolKind, ToolOutcome, TurnOutcome,
};
use heeler_observe::claude::{notified_endings, runs_for_ever, tool_outcome};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{child_started, end_call, output_text, owned, prompt, start_call};
use crate::{HookEvent, Phase, host_files};

/// Repeats the end of every call of one reply. For a denied call it is the only word.
pub(crate) const BATCH: &str = "PostToolBatch";
/// Codex is about to ask the model, so none of the thread's calls is still waited for.
pub(crate) const NEXT_REQUEST: &str = "PreModelRequest";

#[derive(Deserialize)]
pub(crate) struct Payload {
    session_id: String,
    hook_event_name: String,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

pub(crate) fn command_hook(provider: Provider, payload: Payload, at: Timestamp) -> HookEvent {
    let mut fields = Value::Object(payload.fields);
    let mut event = HookEvent::new(provider, &payload.session_id, Phase::Other, at);
    event.name.clone_from(&payload.hook_event_name);
    event.agent = owned(&fields["agent_id"]).filter(|id| !id.is_empty());
    event.agent_type = owned(&fields["agent_type"]).filter(|name| !name.is_empty());
    event.cwd = fields["cwd"].as_str().map(Into::into);
    event.transcript_path = fields["transcript_path"].as_str().map(Into::into);
    event.stop_hook_active = fields["stop_hook_active"] == true;
    event.tasks = fields["background_tasks"].as_array().map(|tasks| running_tasks(tasks));
    let call = take_call(&mut fields);

    match (payload.hook_event_name.as_str(), &call) {
        ("SessionStart", _) => {
            event.phase = Phase::SessionStart;
            event
                .push(Event::Context(Context { cwd: owned(&fields["cwd"]), ..Context::default() }));
        }
        ("UserPromptSubmit", _) => {
            let text = owned(&fields["prompt"]).unwrap_or_default();
            // A background task's real end reaches the hooks only as a prompt.
            if PromptOrigin::of_text(&text) == PromptOrigin::Notification {
                notified_endings(&text).into_iter().for_each(|ending| event.push(ending));
            }
            prompt(&mut event, text);
        }
        ("PreToolUse", Some(call)) => {
            start_call(&mut event, call);
            // Claude Code follows with a PermissionRequest, and Codex with nothing.
            if provider == Provider::Codex && call.kind() == ToolKind::Question {
                request_input(&mut event, call);
            }
        }
        ("PermissionRequest", Some(call)) => request_input(&mut event, call),
        ("PostToolUse", Some(call)) => finish_call(&mut event, call, &fields["tool_response"]),
        ("PostToolUseFailure", Some(call)) => {
            event.phase = Phase::AfterTool;
            let error = output_text(&fields["error"]);
            let outcome = match fields["is_interrupt"] == true {
                true => ToolOutcome::Refused,
                false => tool_outcome(true, &error, None),
            };
            end_call(&mut event, call, outcome, error);
        }
        (BATCH, _) => {
            for ended in fields["tool_calls"].as_array_mut().into_iter().flatten() {
                let Some(call) = take_call(ended) else { continue };
                let output = output_text(&ended["tool_response"]);
                end_call(&mut event, &call, outcome_in_batch(&output), output);
            }
        }
        ("SubagentStart", _) => {
            if let Some(child) = event.agent.clone() {
                let agent_type = event.agent_type.clone();
                event.push(Event::ChildStarted { call_id: None, child, agent_type });
            }
        }
        // Compaction stops a sub-agent that has no type and never started.
        ("SubagentStop", _) if event.agent.is_none() || fields["agent_type"] == "" => {}
        ("Stop" | "SubagentStop", _) => {
            if event.agent.is_none() {
                event.phase = Phase::Stop;
            }
            if let Some(text) = owned(&fields["last_assistant_message"]) {
                event.push(Event::Reply { text });
            }
            event.push(Event::TurnEnded(TurnOutcome::Completed));
        }
        ("StopFailure", _) => event.push(Event::TurnEnded(match fields["error"].as_str() {
            Some("rate_limit") => TurnOutcome::RateLimited,
            _ => TurnOutcome::Error,
        })),
        ("Interrupt", _) => event.push(Event::TurnEnded(TurnOutcome::Interrupted)),
        ("SessionEnd", _) => event.push(Event::SessionEnded),
        (NEXT_REQUEST, _) => event.push(Event::InputResolved { id: None }),
        ("PostModelRequest", _) if fields["token_usage"].is_object() => {
            event.push(Event::Usage(tokens(&fields["token_usage"])));
        }
        _ => {}
    }
    event.call = call;
    event
}

fn take_call(fields: &mut Value) -> Option<ToolCall> {
    Some(ToolCall {
        name: owned(&fields["tool_name"])?,
        id: owned(&fields["tool_use_id"]).unwrap_or_default(),
        input: fields.get_mut("tool_input").map(Value::take).unwrap_or_default(),
    })
}

fn request_input(event: &mut HookEvent, call: &ToolCall) {
    let is_question = call.kind() == ToolKind::Question;
    let kind = match (event.provider, is_question) {
        (Provider::Codex, true) => "waitingOnUserInput",
        (Provider::Codex, false) => "waitingOnApproval",
        (_, true) => "input needed",
        (_, false) => "permission prompt",
    };
    let subject = match call.detail() {
        Some(question) if is_question => question,
        Some(detail) => format!("{}: {detail}", call.name),
        None => call.name.clone(),
    };
    event.push(Event::InputRequested(InputRequest {
        id: None,
        call_id: Some(call.id.clone()).filter(|id| !id.is_empty()),
        kind: kind.into(),
        subject: Some(subject),
    }));
}

fn finish_call(event: &mut HookEvent, call: &ToolCall, response: &Value) {
    event.phase = Phase::AfterTool;
    let output = output_text(response);
    let outcome = match (&event.transcript_path, call.kind()) {
        _ if response["interrupted"] == true => Some(ToolOutcome::Refused),
        _ if response["isError"] == true => Some(ToolOutcome::Failed),
        (Some(rollout), ToolKind::Shell) if event.provider == Provider::Codex => {
            let (outcome, folder) = host_files::command_end(rollout, &call.id).unzip();
            event.ran_in = folder.flatten();
            outcome
        }
        _ => None,
    };
    let mut end = None;
    if call.kind() == ToolKind::Delegate {
        // Codex gives the same kind of object as a string.
        let spawned: Value =
            response.as_str().and_then(|text| text.parse().ok()).unwrap_or_default();
        let child = response["agentId"].as_str().or(spawned["agent_id"].as_str());
        if let Some(child) = child {
            event.push(child_started(call, child));
        }
        // Anything but `completed` means launched, not done.
        end = (response["status"] == "completed").then(|| DelegationEnd {
            tokens: response["totalTokens"].as_u64(),
            tool_calls: response["totalToolUseCount"].as_u64(),
            ..DelegationEnd::new(Some(&call.id), child, ToolOutcome::Succeeded, Some(&output))
        });
    }
    end_call(event, call, outcome.unwrap_or(ToolOutcome::Succeeded), output);
    if let Some(end) = end {
        event.push(Event::DelegationEnded(end));
    }
}

/// Only a call that never ran ends in a batch alone: it was denied, or its input was invalid.
fn outcome_in_batch(output: &str) -> ToolOutcome {
    match tool_outcome(true, output, None) {
        ToolOutcome::Failed if !output.starts_with("<tool_use_error>") => ToolOutcome::Blocked,
        outcome => outcome,
    }
}

fn running_tasks(tasks: &[Value]) -> Vec<Background> {
    let is_over =
        |task: &Value| matches!(task["status"].as_str(), Some("completed" | "failed" | "killed"));
    let background = |task: &Value| {
        Some(Background {
            id: owned(&task["id"])?,
            kind: owned(&task["type"])?,
            description: task["description"].as_str().map(|text| clean_line(text, 200)),
            one_shot: task["type"] != "monitor"
                && !task["command"].as_str().is_some_and(runs_for_ever),
        })
    };
    tasks.iter().filter(|task| !is_over(task)).filter_map(background).collect()
}

/// Codex counts cached tokens as part of the input.
fn tokens(usage: &Value) -> Tokens {
    let count = |key: &str| usage[key].as_u64().unwrap_or_default();
    let (cache_read, cache_write) =
        (count("cached_input_tokens"), count("cache_write_input_tokens"));
    Tokens {
        input: count("input_tokens").saturating_sub(cache_read).saturating_sub(cache_write),
        output: count("output_tokens"),
        cache_read,
        cache_write,
    }
}
