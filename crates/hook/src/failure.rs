//! The trace that a failed hook leaves, since it may print nothing.

use std::fmt::Display;
use std::path::PathBuf;

use heeler_model::Provider;
use heeler_model::text::clean_line;
use heeler_state::{Dirs, private};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const MESSAGE_CHARS: usize = 400;

/// The latest failure of one runtime's hooks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    version: u32,
    pub at: Timestamp,
    pub message: String,
}

impl Failure {
    pub fn path(dirs: &Dirs, provider: Provider) -> PathBuf {
        dirs.state.join(format!("hook-failure-{provider}.json"))
    }

    /// Leaves the trace if it can. `doctor` tests for itself whether the folder takes writes.
    pub fn note(dirs: &Dirs, provider: Provider, message: impl Display) {
        let message = clean_line(&message.to_string(), MESSAGE_CHARS);
        let failure = Self { version: VERSION, at: Timestamp::now(), message };
        let _ = private::create_dir(&dirs.state).and_then(|()| {
            private::swap_in(&Self::path(dirs, provider), &serde_json::to_vec(&failure)?)
        });
    }

    pub fn latest(dirs: &Dirs, provider: Provider) -> Option<Self> {
        let bytes = std::fs::read(Self::path(dirs, provider)).ok()?;
        serde_json::from_slice(&bytes).ok().filter(|failure: &Self| failure.version == VERSION)
    }
}
