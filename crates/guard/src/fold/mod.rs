//! The pure fold: activity in, notes out. It reads no clock and no file, and its state is bounded.

mod call;
mod calls;
mod delegations;
mod effect;
mod ledger;
mod returns;
mod task;
mod thread;

use heeler_model::{Activity, Event, PromptOrigin, ToolCall, TurnOutcome, push_bounded};
use heeler_state::GuardSettings;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) use self::call::Call;
pub(crate) use self::effect::Effect;
use self::ledger::{Clerk, Ledger};
pub(crate) use self::task::{DEFAULT_TYPE, Return, Task};
pub(crate) use self::thread::Thread;
use crate::note::{NotEvaluated, Note};
use crate::roster::Agent;
use crate::rules::escalation_abuse::Escalations;
use crate::rules::token_bloat::RunningMedian;

const MAX_THREADS: usize = 256;
const MAX_AGENT_TYPES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Hooks, which see every sub-agent and each wait for a person.
    Live,
    History,
}

/// What the fold is given besides activity.
#[derive(Clone, Copy)]
pub struct Rulebook<'a> {
    pub settings: &'a GuardSettings,
    /// The project's own agents. Only a delegation looks at them.
    pub agents: &'a [Agent],
    pub source: Source,
}

/// All that the guard remembers of a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guard {
    team: Team,
    ledger: Ledger,
    prompts: u64,
}

/// The session's agents, and the tasks that pass between them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Team {
    threads: Vec<Thread>,
    tasks: Vec<Task>,
    types: Vec<TypeRecord>,
    delegations: u64,
    edits: u64,
    /// A call has started agents that have no delegating call of their own.
    has_workflow: bool,
}

/// How one type of agent has done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct TypeRecord {
    name: String,
    escalations: Escalations,
    tokens: RunningMedian,
    milliseconds: RunningMedian,
}

impl Guard {
    pub fn apply(&mut self, activity: &Activity, book: Rulebook) -> Vec<Note> {
        let Activity { at, agent, event } = activity;
        let is_typed =
            agent.is_none() && matches!(event, Event::Prompt { origin: PromptOrigin::Person, .. });
        if is_typed {
            self.prompts += 1;
            self.ledger.close_episodes();
            self.team.start_counts_again();
        }
        self.step(*at, book, |team, clerk| team.apply(activity, book, clerk))
    }

    /// Lets time pass with no activity.
    pub fn tick(&mut self, now: Timestamp, book: Rulebook) -> Vec<Note> {
        self.step(now, book, |team, clerk| team.check_silences(book.source, clerk))
    }

    /// When [`Guard::tick`] may next find something.
    pub(crate) fn next_deadline(
        &self,
        now: Timestamp,
        settings: &GuardSettings,
    ) -> Option<Timestamp> {
        self.team.next_deadline(now, settings)
    }

    pub(crate) fn has_open_delegations(&self) -> bool {
        self.team.tasks.iter().any(Task::is_open)
    }

    /// The session's process died without a word.
    pub(crate) fn host_gone(&mut self, now: Timestamp, book: Rulebook) -> Vec<Note> {
        self.step(now, book, Team::host_gone)
    }

    /// Takes the host's own word for a sub-agent's depth, which holds also if its start was missed.
    pub(crate) fn set_depth(&mut self, agent: &Option<String>, depth: u32) {
        self.team.thread(agent).depth = depth;
    }

    /// Opens a call that is ending, in case no hook told of its start.
    pub(crate) fn recall_start(&mut self, agent: &Option<String>, call: &ToolCall) {
        let thread = self.team.thread(agent);
        if thread.done.iter().all(|done| done.id != call::id_digest(&call.id)) {
            thread.start(call, thread.is_stuck());
        }
    }

    /// The same command in another folder is another call.
    pub(crate) fn set_folder(&mut self, agent: &Option<String>, folder: &str) {
        let (thread, folder) = (self.team.thread(agent), crate::text::digest(folder));
        if thread.folder.replace(folder).is_some_and(|earlier| earlier != folder) {
            thread.forget_calls();
        }
    }

    /// Whether this may be a workflow's child whose task is not known yet.
    pub(crate) fn lacks_task(&self, agent: &Option<String>) -> bool {
        let Team { has_workflow, tasks, .. } = &self.team;
        *has_workflow && agent.is_some() && tasks.iter().all(|task| task.child != *agent)
    }

    pub fn score(&self) -> u8 {
        self.ledger.score()
    }

    pub fn delegations(&self) -> u64 {
        self.team.delegations
    }

    /// The rules that lacked their input at least once.
    pub fn not_evaluated(&self) -> Vec<NotEvaluated> {
        let gaps = self.ledger.gaps.iter();
        gaps.map(|(rule, gap)| NotEvaluated { rule: *rule, reason: gap.reason() }).collect()
    }

    fn step(
        &mut self,
        at: Timestamp,
        book: Rulebook,
        act: impl FnOnce(&mut Team, &mut Clerk),
    ) -> Vec<Note> {
        let Self { team, ledger, prompts } = self;
        let mut clerk =
            Clerk { settings: book.settings, at, ledger, notes: Vec::new(), prompts: *prompts };
        act(team, &mut clerk);
        clerk.notes
    }
}

impl Team {
    fn apply(
        &mut self,
        Activity { agent, event, .. }: &Activity,
        book: Rulebook,
        clerk: &mut Clerk,
    ) {
        let goes_on = matches!(event, Event::Reply { .. } | Event::ToolStarted(_));
        if goes_on {
            // A child that goes on after a reply was not finished, so its silence counts.
            self.thread(agent).resting = false;
            self.abandon_calls(agent, |task| task.before_prompt, book.source, clerk);
        }
        self.check_silences(book.source, clerk);
        match event {
            Event::Context(_) | Event::BackgroundEnded { .. } => return,
            Event::Usage(tokens) => {
                let thread = self.thread(agent);
                thread.spent = thread.spent.saturating_add(tokens.total());
                thread.context = tokens.total();
                thread.active_at = thread.active_at.map(|earlier| earlier.max(clerk.at));
                return;
            }
            Event::ChildStarted { call_id, child, agent_type } => {
                self.link(agent, call_id, child, agent_type.as_deref());
                if book.source == Source::Live {
                    self.thread(&Some(child.clone())).active_at = Some(clerk.at);
                }
                return;
            }
            Event::DelegationEnded(end) => return self.end_delegation(end, book.source, clerk),
            Event::Prompt { text, .. } if agent.is_some() => self.adopt(agent, text, book, clerk),
            Event::TurnStarted | Event::Prompt { .. } | Event::Reply { .. } => {}
            Event::ToolStarted(call) => self.start_call(agent, call, clerk),
            Event::ToolEnded { call_id, outcome, output } => {
                self.answer_delegation(agent, call_id, *outcome, book.source, clerk);
                self.end_call(agent, call_id, *outcome, output, clerk);
            }
            Event::Delegated(delegation) => self.delegate(agent, delegation, book, clerk),
            Event::InputRequested(_) => self.thread(agent).asks_person = true,
            Event::InputResolved { .. } => self.thread(agent).asks_person = false,
            Event::BackgroundStarted(_) => self.thread(agent).has_job = true,
            Event::TurnEnded(outcome) => self.end_turn(agent, *outcome, book.source, clerk),
            Event::SessionEnded => {
                self.end_turn(agent, TurnOutcome::Interrupted, book.source, clerk);
                self.cancel(|task| agent.is_none() || task.child == *agent, clerk);
            }
        }
        let thread = self.thread(agent);
        thread.active_at = thread.active_at.max(Some(clerk.at));
        // Older transcripts do not mark the end of a child's turn.
        thread.resting = matches!(
            (event, book.source),
            (Event::TurnEnded(_), _) | (Event::Reply { .. }, Source::History)
        );
    }

    fn start_counts_again(&mut self) {
        self.tasks.retain(Task::is_open);
        self.tasks.iter_mut().for_each(|task| task.before_prompt = true);
        self.threads.retain(|thread| !thread.returned);
        self.threads.iter_mut().for_each(Thread::forget_counts);
        self.types.iter_mut().for_each(|record| record.escalations = Escalations::default());
    }

    fn known_thread(&self, id: &Option<String>) -> Option<&Thread> {
        self.threads.iter().find(|thread| thread.id == *id)
    }

    fn thread(&mut self, id: &Option<String>) -> &mut Thread {
        let index = self.threads.iter().position(|thread| thread.id == *id).unwrap_or_else(|| {
            if self.threads.len() >= MAX_THREADS {
                let idlest = (0..self.threads.len()).min_by_key(|index| {
                    let thread = &self.threads[*index];
                    (thread.id.is_none(), !thread.returned, thread.active_at)
                });
                self.threads.remove(idlest.unwrap_or_default());
            }
            self.threads.push(Thread {
                id: id.clone(),
                depth: id.is_some().into(),
                ..Thread::default()
            });
            self.threads.len() - 1
        });
        &mut self.threads[index]
    }
}

fn type_record<'a>(records: &'a mut Vec<TypeRecord>, name: &str) -> &'a mut TypeRecord {
    let index = records.iter().position(|record| record.name == name).unwrap_or_else(|| {
        let record = TypeRecord { name: name.to_owned(), ..TypeRecord::default() };
        push_bounded(records, record, MAX_AGENT_TYPES);
        records.len() - 1
    });
    &mut records[index]
}
