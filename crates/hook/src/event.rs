//! One call of a hook.

use std::path::PathBuf;

use heeler_model::{
    Activity, Background, Event, PromptOrigin, Provider, ToolCall, ToolOutcome, TurnOutcome,
};
use jiff::Timestamp;

use crate::translate;

/// Where the host stands, which decides what an answer can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    SessionStart,
    /// Text is about to reach the model. It may be a wake or a notification.
    Prompt,
    BeforeTool,
    AfterTool,
    /// The session's own thread is about to end a turn that it completed.
    Stop,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HookEvent {
    pub provider: Provider,
    /// The root conversation, also inside a sub-agent.
    pub session_id: String,
    pub agent: Option<String>,
    pub agent_type: Option<String>,
    pub cwd: Option<PathBuf>,
    pub transcript_path: Option<PathBuf>,
    /// The host's name for the event.
    pub name: String,
    pub phase: Phase,
    pub at: Timestamp,
    pub activities: Vec<Activity>,
    /// The call that is about to run, waits for permission or has run.
    pub call: Option<ToolCall>,
    /// The folder that a Codex command ran in, which its hooks leave out of the call.
    pub ran_in: Option<String>,
    /// A Stop hook has already made this turn go on.
    pub stop_hook_active: bool,
    pub headless: bool,
    /// Text for this agent that an earlier hook had no way to give it. [`crate::record`] fills it.
    pub held: Vec<String>,
    /// opencode is waiting to try a failed request again.
    pub(crate) is_retry: bool,
    /// Claude Code's list of all that runs in the background, sub-agents included.
    pub(crate) tasks: Option<Vec<Background>>,
}

impl HookEvent {
    pub fn new(provider: Provider, session_id: &str, phase: Phase, at: Timestamp) -> Self {
        Self {
            provider,
            session_id: session_id.to_owned(),
            agent: None,
            agent_type: None,
            cwd: None,
            transcript_path: None,
            name: String::new(),
            phase,
            at,
            activities: Vec::new(),
            call: None,
            ran_in: None,
            stop_hook_active: false,
            headless: false,
            is_retry: false,
            held: Vec::new(),
            tasks: None,
        }
    }

    /// An event that heeler does not know has the phase `Other` and no activity.
    pub fn parse(provider: Provider, payload: &[u8], at: Timestamp) -> serde_json::Result<Self> {
        crate::size::check(payload)?;
        match provider {
            Provider::Opencode => Ok(translate::opencode(serde_json::from_slice(payload)?, at)),
            _ => Ok(translate::command_hook(provider, serde_json::from_slice(payload)?, at)),
        }
    }

    /// Adds something that this event's agent did.
    pub fn push(&mut self, event: Event) {
        self.activities.push(self.activity(event));
    }

    pub(crate) fn activity(&self, event: Event) -> Activity {
        Activity { at: self.at, agent: self.agent.clone(), event }
    }

    /// The text of the prompt, if a person typed it.
    pub fn typed_prompt(&self) -> Option<&str> {
        self.activities.iter().find_map(|activity| match &activity.event {
            Event::Prompt { origin: PromptOrigin::Person, text } => Some(text.as_str()),
            _ => None,
        })
    }

    /// How deep this event's sub-agent is, where the host has written that down.
    pub fn agent_depth(&self) -> Option<u32> {
        crate::host_files::lineage(self)?.depth
    }

    /// What this event's sub-agent was asked to do, if a workflow started it.
    pub fn workflow_task(&self) -> Option<String> {
        crate::host_files::workflow_task(self)
    }

    /// What follows from blocking this event. No host reliably reports that itself.
    pub fn after_block(&self, reason: &str) -> Option<Self> {
        let mut next = Self {
            phase: Phase::Other,
            name: String::new(),
            activities: Vec::new(),
            held: Vec::new(),
            tasks: None,
            ..self.clone()
        };
        match (self.phase, &self.call) {
            (Phase::BeforeTool, Some(call)) => {
                translate::end_call(&mut next, call, ToolOutcome::Blocked, reason.to_owned());
            }
            // opencode's turn begins and ends with its own status events.
            _ if self.provider == Provider::Opencode => return None,
            (Phase::Prompt, _) => next.push(Event::TurnEnded(TurnOutcome::Interrupted)),
            (Phase::Stop, _) => next.push(Event::TurnStarted),
            _ => return None,
        }
        Some(next)
    }

    /// Whether an answer to this event can add text to the model's next request.
    pub fn reaches_model(&self) -> bool {
        match self.phase {
            Phase::Prompt | Phase::BeforeTool | Phase::AfterTool => true,
            Phase::SessionStart => self.provider != Provider::Opencode,
            Phase::Stop | Phase::Other => false,
        }
    }
}
