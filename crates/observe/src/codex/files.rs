//! Finds rollouts, and reads the row at the head of each that says whose it is.

use std::io;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use crate::{file, tail};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Meta {
    pub(crate) id: String,
    session_id: Option<String>,
    parent_thread_id: Option<String>,
    pub(crate) cwd: Option<String>,
    pub(super) cli_version: Option<String>,
    pub(super) originator: Option<String>,
    pub(super) thread_source: Option<String>,
    pub(super) agent_nickname: Option<String>,
    pub(super) agent_role: Option<String>,
    pub(super) git: Value,
    source: Value,
}

impl Meta {
    pub(crate) fn read(rollout: &Path) -> io::Result<Self> {
        #[derive(Deserialize)]
        struct Row {
            payload: Meta,
        }
        Ok(serde_json::from_slice::<Row>(&tail::first_line(rollout)?)?.payload)
    }

    pub(crate) fn parent(&self) -> Option<&str> {
        let spawned_by = self.source["subagent"]["thread_spawn"]["parent_thread_id"].as_str();
        self.parent_thread_id.as_deref().or(spawned_by)
    }

    pub(crate) fn root(&self) -> Option<&str> {
        self.session_id.as_deref().filter(|root| *root != self.id).or(self.parent())
    }

    /// Codex runs it for itself, to make a title or to review an approval.
    pub(crate) fn is_internal(&self) -> bool {
        let subagent = &self.source["subagent"];
        is_internal_source(self.thread_source.as_deref())
            || (!subagent.is_null() && subagent["thread_spawn"].is_null())
    }
}

pub(super) fn is_internal_source(thread_source: Option<&str>) -> bool {
    const SIGNS: [&str; 3] = ["title", "guardian", "memory"];
    thread_source.is_some_and(|source| SIGNS.iter().any(|sign| source.contains(sign)))
}

/// A thread's id is a version 7 UUID, which begins with the time that it was made.
pub(super) fn created_at(thread_id: &str) -> Option<Timestamp> {
    let millis = i64::from_str_radix(&thread_id.get(..13)?.replace('-', ""), 16).ok()?;
    Timestamp::from_millisecond(millis).ok()
}

/// The folders that may hold the thread's rollout. They are named in Codex's local time.
pub(super) fn day_folders(home: &Path, thread_id: &str) -> Vec<PathBuf> {
    let created = created_at(thread_id).unwrap_or_else(Timestamp::now);
    let day = |hours| {
        let time = created.checked_add(SignedDuration::from_hours(hours)).ok()?;
        Some(home.join("sessions").join(time.strftime("%Y/%m/%d").to_string()))
    };
    let mut folders: Vec<PathBuf> = [-12, 0, 14].into_iter().filter_map(day).collect();
    folders.dedup();
    folders
}

pub(super) fn find_in(folders: &[PathBuf], thread_id: &str) -> Option<PathBuf> {
    let ending = format!("{thread_id}.jsonl");
    let mut files = folders.iter().flat_map(|folder| file::list(folder).unwrap_or_default());
    files.find(|path| file::name(path).ends_with(&ending))
}

/// Every `sessions/YYYY/MM/DD` folder, newest first.
pub(crate) fn all_day_folders(home: &Path) -> Vec<PathBuf> {
    let mut folders = vec![home.join("sessions")];
    for _level in ["year", "month", "day"] {
        folders = folders.iter().flat_map(|it| file::list(it).unwrap_or_default()).collect();
    }
    folders.sort_by(|left, right| right.cmp(left));
    folders
}

/// The rollout of a thread. The file appears at the first prompt.
pub fn find_rollout(codex_home: &Path, thread_id: &str) -> Option<PathBuf> {
    find_in(&day_folders(codex_home, thread_id), thread_id)
        .or_else(|| find_in(&all_day_folders(codex_home), thread_id))
}
