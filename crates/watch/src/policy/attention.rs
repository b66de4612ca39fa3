//! One policy over a changing set of sessions.

use std::collections::BTreeMap;
use std::time::Duration;

use heeler_model::{Provider, Session, Status};
use jiff::Timestamp;

use super::tracker::DISCOVERY_LAG;
use super::{Condition, Policy, Step, Tracker, until};
use crate::Alert;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Opened(Box<Alert>),
    Resolved { condition: Condition, provider: Provider, session_id: String },
}

/// Give [`Attention::update`] every current row once, then each row that changes, and no rows
/// when [`Attention::timeout`] has passed.
///
/// A prompt, question or failure that is there from the start opens at once. A turn that
/// finished before the start does not. A session is forgotten once it has exited.
#[derive(Debug)]
pub struct Attention {
    policy: Policy,
    started_at: Timestamp,
    trackers: BTreeMap<(Provider, String), Tracker>,
}

impl Attention {
    pub fn new(policy: Policy, now: Timestamp) -> Self {
        Self { policy: policy.patient(), started_at: now, trackers: BTreeMap::new() }
    }

    pub fn update(
        &mut self,
        rows: impl IntoIterator<Item = Session>,
        now: Timestamp,
    ) -> Vec<Change> {
        let mut changes = Vec::new();
        for row in rows {
            let key = (row.provider, row.session_id.clone());
            let previous = row.previous_session_id.clone().map(|id| (row.provider, id));
            let known = self.trackers.remove(&key);
            // A move to another process can be known only after that one has been listed.
            let is_replaced = known.is_none() || row.previous_pid.is_some();
            let known =
                known.or(previous.filter(|_| is_replaced).and_then(|it| self.trackers.remove(&it)));
            if known.is_none() && !row.live {
                continue;
            }
            let since = self.started_at.max(now.checked_sub(DISCOVERY_LAG).unwrap_or(now));
            let mut tracker = known.unwrap_or_else(|| Tracker::new(since, now));
            let earlier_id = tracker.session().map(|session| session.session_id.clone());
            let is_over = row.status == Status::Exited;
            tracker.observe(row, now);
            changes.extend(evaluate(&mut tracker, &self.policy, earlier_id.as_deref(), now));
            if !is_over {
                self.trackers.insert(key, tracker);
            }
        }
        for tracker in self.trackers.values_mut() {
            if tracker.deadline(&self.policy).is_some_and(|deadline| deadline <= now) {
                changes.extend(evaluate(tracker, &self.policy, None, now));
            }
        }
        changes
    }

    /// When [`Attention::update`] must next be called, even with no rows.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.trackers.values().filter_map(|tracker| tracker.deadline(&self.policy)).min()
    }

    /// How long it is until [`Attention::deadline`].
    pub fn timeout(&self, now: Timestamp) -> Option<Duration> {
        self.deadline().map(|deadline| until(deadline, now))
    }
}

/// What resolves was opened under `earlier_id`, where the session has just changed its id.
fn evaluate(
    tracker: &mut Tracker,
    policy: &Policy,
    earlier_id: Option<&str>,
    now: Timestamp,
) -> Vec<Change> {
    let steps = tracker.evaluate(policy, now);
    let Some(session) = tracker.session() else { return Vec::new() };
    let change = |step| match step {
        Step::Opened(condition) => {
            Change::Opened(Box::new(Alert::new(condition, session, policy, now)))
        }
        Step::Resolved(condition) => Change::Resolved {
            condition,
            provider: session.provider,
            session_id: earlier_id.unwrap_or(&session.session_id).to_owned(),
        },
    };
    steps.into_iter().map(change).collect()
}
