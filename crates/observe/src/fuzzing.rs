//! The private readers, on bytes in memory.

use heeler_model::Activity;
use serde_json::Value;

use crate::claude::Transcript;
use crate::codex::Rollout;
use crate::jsonl::{Output, Reading, Translator};
use crate::opencode::log::Run;
use crate::opencode::parts::Message;

pub fn claude_transcript(bytes: &[u8]) -> Vec<Activity> {
    let read = |reading| translate(Transcript::default().reading(reading), bytes);
    [Reading::Full, Reading::Skim].map(read).concat()
}

pub fn codex_rollout(bytes: &[u8]) -> Vec<Activity> {
    let mut activities = translate(Rollout::default(), bytes);
    activities.extend(translate(Rollout::history_of_child(None), bytes));
    activities
}

pub fn opencode_log(text: &str) {
    Run::default().fold(text);
}

/// The first line is a message, and the others are its parts.
pub fn opencode_message(bytes: &[u8]) -> Vec<Activity> {
    let lines = bytes.split(|byte| *byte == b'\n');
    let mut rows = lines.map(|line| serde_json::from_slice::<Value>(line).unwrap_or_default());
    Message { info: rows.next().unwrap_or_default(), parts: rows.collect() }.activities(None)
}

fn translate(mut translator: impl Translator, bytes: &[u8]) -> Vec<Activity> {
    let mut output = Output::default();
    for line in bytes.split(|byte| *byte == b'\n') {
        let _ = output.translate(&mut translator, line);
    }
    translator.finish(&mut output);
    output.activities
}
