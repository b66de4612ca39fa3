//! RULE-005, stagnation: a sub-agent does nothing, and has nothing to wait for.

use heeler_model::ToolKind;
use heeler_state::GuardSettings;
use jiff::{SignedDuration, Timestamp};

use super::{Hit, Rule};
use crate::fold::{Source, Task, Thread};
use crate::note::Gap;

/// Since when the child has been silent with no reason. `None` while it has one.
pub(crate) fn silent_since(child: &Thread, tasks: &[Task]) -> Option<Timestamp> {
    let has_children = tasks.iter().any(|task| task.is_open() && task.parent == child.id);
    let runs_command = child.open.iter().any(|call| {
        matches!(call.kind, ToolKind::Shell | ToolKind::Question) || call.effect().is_waiting()
    });
    child
        .active_at
        .filter(|_| !(has_children || runs_command || child.asks_person || child.resting))
}

pub(crate) fn after_silence(
    task: &Task,
    child: &Thread,
    silence: SignedDuration,
    source: Source,
    settings: &GuardSettings,
) -> Result<Option<Hit>, Gap> {
    if task.stalled || silence.as_secs() < settings.stagnation_seconds.into() {
        return Ok(None);
    }
    if source == Source::History && !child.open.is_empty() {
        return Err(Gap::Approvals);
    }
    let evidence = format!("{} showed no activity for {}", task.named(), spoken(silence));
    let hit = Rule::Stagnation.hit(("stagnation", task.number), evidence);
    Ok(Some(hit.advising("Check on that agent, and stop it if it is stuck.")))
}

pub(super) fn spoken(silence: SignedDuration) -> String {
    match silence.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} minutes", seconds / 60),
    }
}
