//! Whole conversations, replayed as activity with their sub-agents merged in.

mod last_turn;
mod lines;
mod locate;
mod streams;

use std::path::PathBuf;

use heeler_model::{Activity, Problem, Provider};
use jiff::Timestamp;
pub use last_turn::read_last_turn;
pub use locate::{find, recent};
pub use streams::{Ending, replay_ending};

use crate::jsonl::Reading;

/// One session's stored history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recording {
    pub provider: Provider,
    pub session_id: String,
    /// The transcript, the rollout or the database.
    pub path: PathBuf,
    pub modified: Timestamp,
    /// The size of the session's own file. 0 for a session in a database.
    pub bytes: u64,
    /// The other rollouts of a Codex thread, which starts a new one at each rewind.
    rewinds: Vec<PathBuf>,
    children: Vec<Child>,
}

/// A Codex sub-agent's rollout, which can only be found by reading the others.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Child {
    id: String,
    /// `None` when the root started it.
    parent: Option<String>,
    path: PathBuf,
}

impl Recording {
    /// Gives `sink` every activity in time order, in memory that does not grow with the files.
    /// `ChildStarted` and `DelegationEnded` can each come twice for one child: from its own
    /// record, and from its parent's.
    pub fn replay(&self, sink: &mut dyn FnMut(Activity)) -> Vec<Problem> {
        streams::replay(self, Reading::Full, sink)
    }

    /// As [`Self::replay`], for a reader that needs no more of a successful call than that it
    /// succeeded. Its output may be given as stored. What any call started may be left out.
    pub fn skim(&self, sink: &mut dyn FnMut(Activity)) -> Vec<Problem> {
        streams::replay(self, Reading::Skim, sink)
    }
}
