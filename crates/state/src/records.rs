//! The files in a session's folder that `discover` reads.

use heeler_model::{Background, Finding, ProcessId, SessionState};
use serde::{Deserialize, Serialize};

use crate::Stored;

/// What the host's hooks, or the opencode plugin, have reported. Written under the lock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reported {
    /// The process that runs the session. What another process reported is history.
    pub host: Option<ProcessId>,
    /// The host has no terminal interface.
    pub headless: bool,
    pub state: SessionState,
}

impl Stored for Reported {
    const FILE: &str = "reported.json";
    const VERSION: u32 = 1;
}

/// The monitors and waits that heeler runs for the session. Written under the lock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Jobs {
    pub jobs: Vec<Job>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// The job ended with this process, whatever the file says.
    pub owner: ProcessId,
    pub task: Background,
}

impl Stored for Jobs {
    const FILE: &str = "jobs.json";
    const VERSION: u32 = 1;
}

/// The guard's score and open findings. Written under the lock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health {
    pub score: u8,
    pub findings: Vec<Finding>,
}

impl Stored for Health {
    const FILE: &str = "health.json";
    const VERSION: u32 = 1;
}
