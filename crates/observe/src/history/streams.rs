//! Reads a session's own record and its sub-agents' side by side, and merges them by time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use heeler_model::{Activity, Event, Problem, Provider, Session};

use super::Recording;
use crate::claude::{Transcript, subagents};
use crate::codex::Rollout;
use crate::file;
use crate::jsonl::{LINE_TOO_LONG, MAX_LINE_BYTES, Output, Translator};
use crate::opencode::conversation;
use crate::opencode::database::Database;

const MAX_CHILDREN: usize = 10_000;
/// Reads begin small, so that a sub-agent that has yet to start costs little, and then double.
const FIRST_READ: usize = 8 << 10;
const LARGEST_READ: usize = 256 << 10;

/// One thread's record.
trait Stream {
    /// Adds the next activities to `ready`, and returns false at the end.
    fn advance(&mut self, ready: &mut VecDeque<Activity>, faults: &mut Faults) -> bool;
}

/// The first fault in each file.
struct Faults(Provider, Vec<Problem>);

impl Faults {
    fn note(&mut self, path: &Path, message: impl ToString) {
        if self.1.iter().all(|known| Path::new(&known.source) != path) {
            self.1.push(Problem::new(self.0, path, message));
        }
    }
}

pub(super) fn replay(recording: &Recording, sink: &mut dyn FnMut(Activity)) -> Vec<Problem> {
    let mut faults = Faults(recording.provider, Vec::new());
    let path = &recording.path;
    match recording.provider {
        Provider::Claude => merge(claude_streams(path), &mut faults, sink),
        Provider::Codex => {
            let children = recording.children.iter().map(|child| {
                let translator = Rollout::history_of_child(child.parent.clone());
                Lines::boxed(&child.path, translator, Some(child.id.clone()), None)
            });
            let root = Lines::boxed(path, Rollout::history(), None, None);
            // At the same instant, a child's own account of its end comes first.
            merge(children.chain([root]).collect(), &mut faults, sink);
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

fn claude_streams(transcript: &Path) -> Vec<Box<dyn Stream>> {
    // A sub-agent's file that is named alone is read as a session of its own.
    let is_child = file::name(transcript).starts_with("agent-");
    let translator = if is_child { Transcript::of_child() } else { Transcript::default() };
    let mut streams = vec![Lines::boxed(transcript, translator, None, None)];
    for child in subagents::child_files(transcript).into_iter().take(MAX_CHILDREN) {
        let meta = child.meta();
        let (call_id, agent_type) = (meta.tool_use_id, meta.agent_type);
        let event = Event::ChildStarted { call_id, child: child.id.clone(), agent_type };
        let opening = Some((meta.parent_agent_id, event));
        streams.push(Lines::boxed(&child.path, Transcript::of_child(), Some(child.id), opening));
    }
    streams
}

struct Lines<T> {
    path: PathBuf,
    translator: T,
    output: Output,
    /// Said by the parent, just before the file's first activity.
    opening: Option<(Option<String>, Event)>,
    buffer: Vec<u8>,
    /// Where the next line begins in `buffer`, and how far it is known to have no end.
    start: usize,
    searched: usize,
    position: u64,
    read_size: usize,
    line_number: u64,
    is_skipping: bool,
    is_finished: bool,
}

impl<T: Translator + 'static> Lines<T> {
    fn boxed(
        path: &Path,
        translator: T,
        agent: Option<String>,
        opening: Option<(Option<String>, Event)>,
    ) -> Box<dyn Stream> {
        let output = Output { agent, ..Output::default() };
        Box::new(Self { output, opening, ..Self::new(path, translator) })
    }

    /// Leaves out the line that `position` cuts.
    fn starting_at(path: &Path, translator: T, position: u64) -> Box<dyn Stream> {
        Box::new(Self { position, is_skipping: position > 0, ..Self::new(path, translator) })
    }

    fn new(path: &Path, translator: T) -> Self {
        Self {
            path: path.to_owned(),
            translator,
            output: Output::default(),
            opening: None,
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            position: 0,
            read_size: FIRST_READ,
            line_number: 0,
            is_skipping: false,
            is_finished: false,
        }
    }

    /// The file is opened for each read, because a session can have more sub-agents than a
    /// process can have descriptors.
    fn read_more(&mut self) -> io::Result<usize> {
        self.buffer.drain(..self.start);
        let kept = self.buffer.len();
        (self.start, self.searched) = (0, kept);
        self.buffer.resize(kept + self.read_size, 0);
        let read = file::open(&self.path)
            .and_then(|(it, _)| it.read_at(&mut self.buffer[kept..], self.position));
        let size = *read.as_ref().unwrap_or(&0);
        self.buffer.truncate(kept + size);
        self.position += size as u64;
        self.read_size = LARGEST_READ.min(self.read_size * 2);
        read
    }

    fn translate(&mut self, end: usize, faults: &mut Faults) {
        self.line_number += 1;
        let line = &self.buffer[self.start..end];
        if !std::mem::take(&mut self.is_skipping)
            && let Err(cause) = self.output.translate(&mut self.translator, line)
        {
            faults
                .note(&self.path, format!("line {} could not be read: {cause}", self.line_number));
        }
        (self.start, self.searched) = (end + 1, end + 1);
    }
}

impl<T: Translator + 'static> Stream for Lines<T> {
    fn advance(&mut self, ready: &mut VecDeque<Activity>, faults: &mut Faults) -> bool {
        if self.is_finished {
            return false;
        }
        if let Some(length) = memchr::memchr(b'\n', &self.buffer[self.searched..]) {
            self.translate(self.searched + length, faults);
        } else {
            if (self.buffer.len() - self.start) as u64 > MAX_LINE_BYTES {
                faults.note(&self.path, LINE_TOO_LONG);
                (self.start, self.is_skipping) = (self.buffer.len(), true);
            }
            let read = self.read_more().inspect_err(|error| faults.note(&self.path, error));
            if !matches!(read, Ok(1..)) {
                self.translate(self.buffer.len(), faults);
                self.translator.finish(&mut self.output);
                (self.buffer, self.is_finished) = (Vec::new(), true);
            }
        }
        if let Some(first) = self.output.activities.first()
            && let Some((agent, event)) = self.opening.take()
        {
            ready.push_back(Activity { at: first.at, agent, event });
        }
        ready.extend(self.output.activities.drain(..));
        true
    }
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
        match self.database.message(&id) {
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
