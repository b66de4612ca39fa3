//! Finds the agent's process from inside its hook.

use heeler_model::{ProcessId, Provider};
use heeler_process::{describe, identify};

/// A shell or a launcher may stand between a host and its hook.
const MAX_ANCESTORS: usize = 4;

/// The process that runs the session. `None` when something else sent the event.
pub fn host_process(provider: Provider) -> Option<ProcessId> {
    if provider == Provider::Claude {
        return identify(std::env::var("CLAUDE_PID").ok()?.parse().ok()?);
    }
    let mut pid = std::os::unix::process::parent_id();
    for _ in 0..MAX_ANCESTORS {
        let process = describe(pid)?;
        if process.name.contains(provider.as_str()) {
            return Some(process.id);
        }
        pid = process.parent;
    }
    None
}
