//! When a session needs attention. No I/O, and the time is passed in.
//!
//! A `Tracker` follows one target. [`Attention`] keeps one for each of a changing set of
//! sessions, which is all that a caller with no store needs.

mod attention;
mod condition;
#[cfg(test)]
mod tests;
mod tracker;

use jiff::{SignedDuration, Timestamp};

pub use self::attention::{Attention, Change};
pub use self::condition::Condition;
pub(crate) use self::tracker::{DISCOVERY_LAG, Step, Tracker};

/// What someone wants to hear about one target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    pub alert_on: Vec<Condition>,
    pub quiet_after: SignedDuration,
    pub idle_grace: SignedDuration,
    /// `no_progress` never opens without it.
    pub no_progress_after: Option<SignedDuration>,
    /// Until then `quiet`, `idle` and `no_progress` stay shut, and they count from then.
    pub expected_quiet_until: Option<Timestamp>,
    /// Quitting a session between turns is no news.
    pub exit_only_mid_turn: bool,
    /// How long a prompt with no subject is held back, because a runtime may say that it waits
    /// before it says what for.
    pub subject_patience: SignedDuration,
}

impl Default for Policy {
    /// The policy of a watch list's target that gives none.
    fn default() -> Self {
        use Condition::{Exit, InputRequested, ObservationLost, Quiet};
        Self {
            alert_on: vec![InputRequested, Exit, ObservationLost, Quiet],
            quiet_after: SignedDuration::from_secs(300),
            idle_grace: SignedDuration::from_secs(30),
            no_progress_after: None,
            expected_quiet_until: None,
            exit_only_mid_turn: false,
            subject_patience: SignedDuration::ZERO,
        }
    }
}

impl Policy {
    /// The policy of `start --all`.
    pub fn for_all() -> Self {
        use Condition::{Anomaly, Exit, Finished, InputRequested, ObservationLost, TurnFailed};
        Self {
            alert_on: vec![InputRequested, Exit, ObservationLost, Finished, TurnFailed, Anomaly],
            exit_only_mid_turn: true,
            ..Self::default()
        }
    }

    /// Just these conditions, with the default thresholds. Every exit counts.
    pub fn on(conditions: impl IntoIterator<Item = Condition>) -> Self {
        Self { alert_on: conditions.into_iter().collect(), ..Self::default() }
    }

    /// For a caller that sends each alert as it opens: waits briefly for a prompt's subject.
    pub fn patient(self) -> Self {
        Self { subject_patience: SUBJECT_PATIENCE, ..self }
    }

    fn wants(&self, condition: Condition) -> bool {
        self.alert_on.contains(&condition)
    }
}

pub(crate) const SUBJECT_PATIENCE: SignedDuration = SignedDuration::from_millis(1500);

/// `start + length`, or the end of time.
pub(crate) fn after(start: Timestamp, length: SignedDuration) -> Timestamp {
    start.checked_add(length).unwrap_or(Timestamp::MAX)
}

/// How long it is from `now` to `deadline`, or zero when that has passed.
pub(crate) fn until(deadline: Timestamp, now: Timestamp) -> std::time::Duration {
    now.duration_until(deadline).try_into().unwrap_or_default()
}
