//! The few facts that payloads leave out, read from the ends of the hosts' own files.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use heeler_model::{Provider, ToolOutcome};
use serde::Deserialize;
use serde_json::Value;

use crate::HookEvent;

const MAX_HEAD_BYTES: u64 = 1 << 20;
/// A command's row holds its output, so it is nearly always within the first of these.
const TAIL_BYTES: [u64; 2] = [32 << 10, 4 << 20];

/// Who started a sub-agent, and with which call.
#[derive(Default, Deserialize)]
pub(crate) struct Lineage {
    /// `None` for the session's own thread.
    #[serde(rename = "parentAgentId")]
    pub(crate) parent: Option<String>,
    #[serde(rename = "toolUseId")]
    pub(crate) call_id: Option<String>,
    #[serde(rename = "spawnDepth")]
    pub(crate) depth: Option<u32>,
    #[serde(skip)]
    pub(crate) task_name: Option<String>,
}

pub(crate) fn lineage(event: &HookEvent) -> Option<Lineage> {
    let (agent, transcript) = (event.agent.as_ref()?, event.transcript_path.as_ref()?);
    if event.provider == Provider::Claude {
        let meta = transcript.with_extension("").join(format!("subagents/agent-{agent}.meta.json"));
        return serde_json::from_reader(BufReader::new(open(&meta)?.take(MAX_HEAD_BYTES))).ok();
    }
    let mut line = Vec::new();
    BufReader::new(open(transcript)?.take(MAX_HEAD_BYTES)).read_until(b'\n', &mut line).ok()?;
    let row: Value = serde_json::from_slice(&line).ok()?;
    // At a child's stop, the path is that of its parent's rollout.
    let meta = row.get("payload").filter(|meta| meta["id"] == **agent)?;
    let parent = meta["parent_thread_id"].as_str()?;
    let task_name = meta["agent_path"].as_str().and_then(|path| path.rsplit('/').next());
    Some(Lineage {
        parent: (parent != event.session_id).then(|| parent.to_owned()),
        call_id: None,
        depth: u32::deserialize(&meta["source"]["subagent"]["thread_spawn"]["depth"]).ok(),
        task_name: task_name.map(str::to_owned),
    })
}

/// How a command ended on Codex, whose PostToolUse has the output but neither the exit code nor
/// the folder that it ran in.
pub(crate) fn command_end(rollout: &Path, call_id: &str) -> Option<(ToolOutcome, Option<String>)> {
    let file = open(rollout)?;
    let length = file.metadata().ok()?.len();
    let needle = format!(r#""type":"CommandExecution","id":"{call_id}""#);
    TAIL_BYTES.into_iter().find_map(|size| {
        let size = size.min(length);
        let mut tail = vec![0; usize::try_from(size).ok()?];
        file.read_exact_at(&mut tail, length - size).ok()?;
        let start = memchr::memmem::rfind(&tail, needle.as_bytes())?.checked_sub(1)?;
        let item =
            CommandItem::deserialize(&mut serde_json::Deserializer::from_slice(&tail[start..]));
        let CommandItem { exit_code, cwd } = item.ok()?;
        let failed = exit_code.is_some_and(|code| code != 0);
        Some((if failed { ToolOutcome::Failed } else { ToolOutcome::Succeeded }, cwd))
    })
}

#[derive(Deserialize)]
struct CommandItem {
    exit_code: Option<i64>,
    cwd: Option<String>,
}

/// The prompt of a sub-agent that a Claude Code workflow started. No hook carries it.
pub(crate) fn workflow_task(event: &HookEvent) -> Option<String> {
    let (agent, transcript) = (event.agent.as_ref()?, event.transcript_path.as_ref()?);
    let workflows = std::fs::read_dir(transcript.with_extension("").join("subagents/workflows"));
    let file = workflows
        .ok()?
        .flatten()
        .find_map(|workflow| open(&workflow.path().join(format!("agent-{agent}.jsonl"))))?;
    let rows = serde_json::Deserializer::from_reader(BufReader::new(file.take(MAX_HEAD_BYTES)));
    let row = rows.into_iter::<Value>().map_while(Result::ok).find(|row| row["type"] == "user")?;
    let content = &row["message"]["content"];
    content.as_str().or(content[0]["text"].as_str()).map(str::to_owned)
}

fn open(path: &Path) -> Option<File> {
    heeler_state::open_file(path).ok()
}
