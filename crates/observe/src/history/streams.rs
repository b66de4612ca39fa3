//! Reads a session's own record and its sub-agents' side by side, and merges them by time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::io;
use std::path::Path;

use heeler_model::{Activity, Event, Problem, Provider, Session};

use super::Recording;
use super::lines::Lines;
use crate::claude::{Transcript, subagents};
use crate::codex::Rollout;
use crate::file;
use crate::jsonl::Reading;
use crate::opencode::conversation;
use crate::opencode::database::{Database, Room};

const MAX_CHILDREN: usize = 10_000;

/// One thread's record.
pub(super) trait Stream {
    /// Adds the next activities to `ready`, and returns false at the end.
    fn advance(&mut self, ready: &mut VecDeque<Activity>, faults: &mut Faults) -> bool;
}

/// The first fault in each file.
pub(super) struct Faults(Provider, Vec<Problem>);

impl Faults {
    pub(super) fn note(&mut self, path: &Path, message: impl ToString) {
        if self.1.iter().all(|known| Path::new(&known.source) != path) {
            self.1.push(Problem::new(self.0, path, message));
        }
    }
}

pub(super) fn replay(
    recording: &Recording,
    reading: Reading,
    sink: &mut dyn FnMut(Activity),
) -> Vec<Problem> {
    let mut faults = Faults(recording.provider, Vec::new());
    let path = &recording.path;
    match recording.provider {
        Provider::Claude => merge(claude_streams(path, reading), &mut faults, sink),
        Provider::Codex => {
            let children = recording.children.iter().map(|child| {
                let translator = Rollout::history_of_child(child.parent.clone());
                Lines::boxed(&child.path, translator, Some(child.id.clone()), None)
            });
            let own = [path].into_iter().chain(&recording.rewinds);
            let own = own.map(|path| Lines::boxed(path, Rollout::history(), None, None));
            // At the same instant, a child's own account of its end comes first.
            merge(children.chain(own).collect(), &mut faults, sink);
        }
        Provider::Opencode | Provider::Process => {
            let replayed = Database::open(path).and_then(|database| {
                merge(opencode_streams(&database, recording)?, &mut faults, sink);
                Ok(())
            });
            replayed.unwrap_or_else(|error| faults.note(path, error));
        }
    }
    faults.1
}

/// How much of a record's end to read.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    /// Of a transcript or a rollout.
    pub bytes: u64,
    /// Of a session in a database.
    pub messages: u32,
}

/// Replays the end of a session's own thread, without its sub-agents. Gives whether that was all
/// of it.
pub fn replay_ending(
    session: &Session,
    ending: Ending,
    sink: &mut dyn FnMut(Activity),
) -> io::Result<bool> {
    let path = session.transcript.as_deref().ok_or(io::ErrorKind::NotFound)?;
    let mut faults = Faults(session.provider, Vec::new());
    if matches!(session.provider, Provider::Claude | Provider::Codex) {
        let start = file::open(path)?.1.len().saturating_sub(ending.bytes);
        let stream = match session.provider {
            Provider::Claude => Lines::starting_at(path, Transcript::default(), start),
            _ => Lines::starting_at(path, Rollout::history(), start),
        };
        merge(vec![stream], &mut faults, sink);
        return Ok(start == 0);
    }
    let database = Database::open(path).map_err(io::Error::other)?;
    let ids = database.message_ids(&session.session_id, ending.messages);
    let ids = ids.map_err(io::Error::other)?.into_iter();
    let is_whole = ids.len() < ending.messages as usize;
    let stream = Messages { database: &database, path, context: None, ids, agent: None };
    merge(vec![Box::new(stream)], &mut faults, sink);
    Ok(is_whole)
}

fn merge(
    mut streams: Vec<Box<dyn Stream + '_>>,
    faults: &mut Faults,
    sink: &mut dyn FnMut(Activity),
) {
    let mut ready: Vec<VecDeque<Activity>> = streams.iter().map(|_| VecDeque::new()).collect();
    let mut next_time = |index: usize, ready: &mut VecDeque<Activity>| {
        while ready.is_empty() && streams[index].advance(ready, faults) {}
        ready.front().map(|activity| Reverse((activity.at, index)))
    };
    let mut order: BinaryHeap<_> =
        ready.iter_mut().enumerate().filter_map(|(index, it)| next_time(index, it)).collect();
    while let Some(Reverse((_, index))) = order.pop() {
        ready[index].pop_front().into_iter().for_each(&mut *sink);
        order.extend(next_time(index, &mut ready[index]));
    }
}

fn claude_streams(transcript: &Path, reading: Reading) -> Vec<Box<dyn Stream>> {
    // A sub-agent's file that is named alone is read as a session of its own.
    let is_child = file::name(transcript).starts_with("agent-");
    let translator = if is_child { Transcript::of_child() } else { Transcript::default() };
    let mut streams = vec![Lines::boxed(transcript, translator.reading(reading), None, None)];
    for child in subagents::child_files(transcript).into_iter().take(MAX_CHILDREN) {
        let meta = child.meta();
        let (call_id, agent_type) = (meta.tool_use_id, meta.agent_type);
        let event = Event::ChildStarted { call_id, child: child.id.clone(), agent_type };
        let opening = Some((meta.parent_agent_id, event));
        streams.push(Lines::boxed(
            &child.path,
            Transcript::of_child().reading(reading),
            Some(child.id),
            opening,
        ));
    }
    streams
}

fn opencode_streams<'a>(
    database: &'a Database,
    recording: &'a Recording,
) -> rusqlite::Result<Vec<Box<dyn Stream + 'a>>> {
    let mut rows = Vec::from_iter(database.session(&recording.session_id)?);
    let mut streams: Vec<Box<dyn Stream>> = Vec::new();
    while let Some(row) = rows.get(streams.len()).cloned().filter(|_| streams.len() <= MAX_CHILDREN)
    {
        rows.extend(database.children(&row.id)?);
        streams.push(Box::new(Messages {
            database,
            path: &recording.path,
            context: streams.is_empty().then(|| conversation::context(&row)),
            ids: database.message_ids(&row.id, u32::MAX)?.into_iter(),
            agent: row.parent_id.map(|_| row.id),
        }));
    }
    Ok(streams)
}

struct Messages<'a> {
    database: &'a Database,
    path: &'a Path,
    context: Option<Event>,
    ids: std::vec::IntoIter<String>,
    agent: Option<String>,
}

impl Stream for Messages<'_> {
    fn advance(&mut self, ready: &mut VecDeque<Activity>, faults: &mut Faults) -> bool {
        let Some(id) = self.ids.next() else { return false };
        match self.database.message(&id, &mut Room::default()) {
            Ok(message) => {
                let at = message.created_at();
                ready.extend(self.context.take().map(|event| Activity { at, agent: None, event }));
                let mut activities = message.activities(self.agent.as_deref());
                activities.sort_by_key(|activity| activity.at);
                ready.extend(activities);
            }
            Err(error) => {
                faults.note(self.path, format!("message {id} could not be read: {error}"))
            }
        }
        true
    }
}
