//! Reads the event feed.

use jiff::Timestamp;

use super::{Store, damaged};
use crate::{Code, Error, Event, Incident, Result};

impl Store {
    /// The events after a cursor, or else the oldest kept, and the cursor to go on from.
    pub(crate) fn events(&self, after: Option<i64>, limit: u32) -> Result<(Vec<Event>, i64)> {
        // One snapshot, so that retention cannot move the floor between the check and the read.
        let _snapshot = self.snapshot()?;
        let floor = self.floor()?;
        let after = after.unwrap_or(floor);
        if after < floor {
            let message = format!(
                "cursor {after} is behind the history: the events up to {floor} have been dropped"
            );
            return Err(Error::new(Code::CursorStale, message).with_hint(format!(
                "Go on from the cursor of `heeler status`, or read what is left with --after {floor}."
            )));
        }
        let newest = self.newest_cursor()?;
        if after > newest {
            let message = format!("cursor {after} is past the newest event, which is {newest}");
            return Err(Error::bad_request(message).with_hint(
                "It may be from another instance. Leave out --after to read from the start.",
            ));
        }
        let query = "SELECT body FROM events WHERE cursor > ?1 ORDER BY cursor LIMIT ?2";
        let events: Vec<Event> = self.bodies(query, (after, limit))?;
        if events.iter().zip(1..).any(|(event, place)| event.cursor != after + place) {
            return Err(damaged(&self.path, "events are missing"));
        }
        let cursor = events.last().map_or(after, |event| event.cursor);
        Ok((events, cursor))
    }

    /// The open incidents, and the cursor at which they were so.
    pub(crate) fn open_incidents(&self) -> Result<(Vec<Incident>, i64)> {
        let _snapshot = self.snapshot()?;
        let mut incidents = self.unclosed_incidents()?;
        incidents.retain(|incident| incident.resolved_at.is_none());
        Ok((incidents, self.newest_cursor()?))
    }

    pub(crate) fn last_event_at(&self) -> Result<Option<Timestamp>> {
        let at: Option<i64> =
            self.one("SELECT (SELECT at FROM events ORDER BY cursor DESC)", [])?;
        Ok(at.and_then(|at| Timestamp::from_millisecond(at).ok()))
    }

    /// The last cursor that retention has dropped.
    pub(super) fn floor(&self) -> Result<i64> {
        let oldest: Option<i64> = self.one("SELECT min(cursor) FROM events", [])?;
        oldest.map_or_else(|| self.newest_cursor(), |oldest| Ok(oldest - 1))
    }

    fn snapshot(&self) -> Result<rusqlite::Transaction<'_>> {
        self.connection.unchecked_transaction().map_err(|cause| self.explain(&cause))
    }
}
