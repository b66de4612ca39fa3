//! How the last turn of a session that is over ended.

use heeler_model::text::clean_ending;
use heeler_model::{Activity, Event, PromptOrigin, Session};

use super::{Ending, replay_ending};

const ENDING: Ending = Ending { bytes: 256 * 1024, messages: 4 };
const REPLY_CHARS: usize = 2000;

/// A headless run exits as its turn ends, before any row has said so. Where the record closes with
/// the end of a turn, this makes that the session's last turn and its last activity.
pub fn read_last_turn(session: &mut Session) {
    let (mut end, mut reply) = (None, None);
    let mut note = |Activity { at, event, .. }| match event {
        Event::TurnEnded(outcome) => end = end.or(Some((outcome, at))),
        Event::Reply { text } if !text.trim().is_empty() => (end, reply) = (None, Some(text)),
        // The host also notifies on its way out, and then no turn follows.
        Event::Prompt { origin: PromptOrigin::Notification, .. } => {}
        Event::Prompt { .. } | Event::TurnStarted | Event::ToolStarted(_) => {
            (end, reply) = (None, None)
        }
        _ => {}
    };
    let was_read = replay_ending(session, ENDING, &mut note).is_ok();
    let Some((outcome, at)) = end.filter(|_| was_read) else { return };
    // Work that began after that end has not reached the record.
    if session.last_turn_at.max(Some(at)) < session.status_updated_at {
        return;
    }
    if session.last_turn_at < Some(at) {
        (session.last_turn, session.last_turn_at) = (Some(outcome), Some(at));
        session.last_reply = reply.map(|text| clean_ending(&text, REPLY_CHARS));
    }
    session.last_activity_at = session.last_turn_at;
}
