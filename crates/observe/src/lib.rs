//! Finds the running sessions of Claude Code, Codex and opencode, and reads their history.
//!
//! Each runtime has one folder, which translates its sources into `Activity` and `Session`.
//! Nothing here prompts, approves, locks or writes, and a source that cannot be read becomes a
//! `Problem` while the rest goes on. Only the end of a transcript is read, so the cost of a look
//! does not depend on how long a session has run.
//!
//! [`discover`] takes one look. A [`Follower`] keeps the same adapters, and refreshes only what
//! a file or process notification has touched. [`history`] replays whole conversations.

mod adapter;
pub mod claude;
pub mod codex;
mod file;
mod follow;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod git;
pub mod history;
mod jsonl;
mod observer;
pub mod opencode;
mod sources;
mod tail;

pub use follow::Follower;
pub use git::checkouts;
use heeler_model::Snapshot;
pub use sources::Sources;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Also list sessions that are no longer live.
    pub all: bool,
    /// Turn heuristics off.
    pub exact: bool,
}

/// Every session, those that need a person first.
pub fn discover(sources: &Sources, options: Options) -> Snapshot {
    let mut observer = observer::Observer::new(sources, options, None);
    observer.refresh(&adapter::Changes::everything());
    observer::snapshot(observer.sessions().map(|it| observer.present(it)), observer.problems())
}
