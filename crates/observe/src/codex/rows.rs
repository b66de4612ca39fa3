//! The fields that heeler reads from a rollout's rows.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::jsonl::Text;

#[derive(Deserialize)]
pub(super) struct Row<'a, Payload> {
    pub(super) timestamp: Option<&'a str>,
    #[serde(default)]
    pub(super) ordinal: u64,
    pub(super) payload: Payload,
}

/// The payload of an `event_msg` or a `response_item`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Payload<'a> {
    pub(super) role: Option<&'a str>,
    pub(super) content: Option<Text>,
    pub(super) message: Option<String>,
    pub(super) name: String,
    pub(super) namespace: Option<String>,
    pub(super) arguments: Option<String>,
    pub(super) input: Option<String>,
    pub(super) call_id: Option<String>,
    #[serde(borrow)]
    pub(super) output: Option<&'a RawValue>,
    pub(super) item: Value,
    pub(super) info: Option<TokenInfo>,
    pub(super) error: Value,
    pub(super) last_agent_message: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TokenInfo {
    pub(super) total_token_usage: TokenUsage,
    pub(super) last_token_usage: TokenUsage,
}

/// `input_tokens` includes the cached ones.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TokenUsage {
    pub(super) input_tokens: u64,
    pub(super) cached_input_tokens: u64,
    pub(super) output_tokens: u64,
    pub(super) total_tokens: u64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Approvals {
    approval_policy: Value,
    approvals_reviewer: Option<String>,
}

impl Approvals {
    pub(super) fn can_reach_person(&self) -> bool {
        self.approval_policy != "never"
            && self.approvals_reviewer.as_deref().is_none_or(|by| by == "user")
    }
}

/// A row's type and its payload's. Codex writes both first, so the rest need not be parsed.
pub(super) fn kinds(line: &str) -> serde_json::Result<(&str, &str)> {
    #[derive(Deserialize)]
    struct Typed<'a> {
        #[serde(default)]
        r#type: &'a str,
        #[serde(borrow)]
        payload: Option<&'a RawValue>,
    }
    let head = &line[..line.floor_char_boundary(200)];
    let written_first = || {
        let (_, rest) = head.split_once(r#","type":""#).filter(|_| line.ends_with('}'))?;
        let (kind, rest) = rest.split_once(r#"","payload":{"type":""#)?;
        Some((kind, rest.split_once('"')?.0))
    };
    if let Some(kinds) = written_first() {
        return Ok(kinds);
    }
    let row: Typed = serde_json::from_str(line)?;
    let payload = row.payload.and_then(|json| serde_json::from_str::<Typed>(json.get()).ok());
    Ok((row.r#type, payload.map_or("", |payload| payload.r#type)))
}
