//! The instance's process.

mod answers;
mod courier;
mod detach;
mod edits;
mod launch;
mod ledger;
mod list_file;
mod listener;
mod log;
mod opening;
mod outbox;
mod party;
mod probe;
mod recording;
mod run;
mod senses;
mod sight;
mod target;

use std::sync::mpsc::Sender;

use heeler_model::{Problem, ProcessId, Session};

pub use self::detach::{become_detached, spawn_detached};
pub use self::launch::{Launch, Launched, Plan, launch};
pub use self::run::Server;
use crate::control::Question;

/// What the other threads tell the one that owns the state.
enum Input {
    Rows(Vec<Session>, Vec<Problem>),
    Exit(ProcessId),
    ListFileChanged,
    Progress(outbox::Progress),
    /// With where to send the answer, as a line of JSON.
    Ask(Question, Sender<Vec<u8>>),
    /// With the reason.
    Stop(&'static str),
}
