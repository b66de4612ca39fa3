//! Drops old history from its front only, so that what is left never has a hole.

use jiff::Timestamp;

use super::Store;
use crate::Result;
use crate::list::Retention;

const MAX_EVENTS: i64 = 2_000_000;
/// The most events to drop in one go, so that observation never waits long.
const STEP: i64 = 2000;
/// An idempotency key lasts at least this long, in milliseconds.
const DAY: i64 = 24 * 3600 * 1000;

const FIRST_TO_KEEP: &str = "
    SELECT (SELECT cursor FROM events
            WHERE cursor <= ?1 AND (at >= ?2 OR is_exit AND at >= ?3 AND NOT EXISTS (
                SELECT 1 FROM incidents
                WHERE is_seen_exit AND target_id = events.target_id AND generation = events.generation))
            ORDER BY cursor)";

impl Store {
    /// Says whether there may be more to drop. It writes nothing when nothing is old.
    pub(crate) fn drop_old(&self, retention: Retention, now: Timestamp) -> Result<bool> {
        let millis = |length: jiff::SignedDuration| length.as_millis() as i64;
        let cutoff = now.as_millisecond() - millis(retention.max_age_seconds.0);
        let hold_cutoff = cutoff - millis(retention.hold_uncollected_seconds.0);
        let reach = self.floor()? + STEP;
        let kept: Option<i64> = self.one(FIRST_TO_KEEP, [reach, cutoff, hold_cutoff])?;
        let excess = self.newest_cursor()? - MAX_EVENTS;
        let last_to_drop = kept.map_or(reach, |kept| (kept - 1).max(excess).min(reach));
        let run = |statement, value: i64| {
            self.connection.execute(statement, [value]).map_err(|cause| self.explain(&cause))
        };
        let dropped = run("DELETE FROM events WHERE cursor <= ?1", last_to_drop)?;
        run("DELETE FROM incidents WHERE closed_at < ?1", hold_cutoff)?;
        run("DELETE FROM targets WHERE body IS NULL AND saved_at < ?1", hold_cutoff)?;
        run("DELETE FROM replies WHERE at < ?1", hold_cutoff.min(now.as_millisecond() - DAY))?;
        Ok(dropped as i64 == STEP)
    }
}
