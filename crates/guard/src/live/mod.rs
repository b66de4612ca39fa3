//! The guard in a running session.

mod clock;
mod impairments;
mod log;
mod session;

use std::io;

use heeler_hook::{Answer, Failure, HookEvent, Phase};
use heeler_model::{Action, Event, MARKER, Severity};
use heeler_state::{Dirs, Reported, Settings};

pub use self::clock::keep_time;
pub use self::impairments::impairments;
use self::session::Session;
use crate::fold::{Rulebook, Source};
use crate::note::Note;
use crate::roster::Agent;

/// Runs the rules on one hook call. If its state cannot be kept, the guard says nothing.
pub fn judge(event: &HookEvent, dirs: &Dirs, settings: &Settings) -> Answer {
    try_judge(event, dirs, settings).unwrap_or_else(|error| {
        let cause = format!("the guard skipped an event of session {}: {error}", event.session_id);
        Failure::note(dirs, event.provider, cause);
        Answer::default()
    })
}

fn try_judge(event: &HookEvent, dirs: &Dirs, settings: &Settings) -> io::Result<Answer> {
    let delegates = event.activities.iter().any(|done| matches!(done.event, Event::Delegated(_)));
    let agents = match &event.cwd {
        Some(cwd) if delegates => Agent::of_project(event.provider, cwd, &dirs.home),
        _ => Vec::new(),
    };
    let book = Rulebook { settings: &settings.guard, agents: &agents, source: Source::Live };

    let mut session = Session::open(dirs, event.provider, &event.session_id, event.at)?;
    session.begin(event.cwd.as_deref(), event.phase == Phase::SessionStart, book.settings);
    session.check_host(book);
    if delegates {
        let reported = session.folder.read::<Reported>().ok().flatten();
        session.state.host = reported.and_then(|reported| reported.host);
        if let Some(depth) = event.agent_depth() {
            session.state.guard.set_depth(&event.agent, depth);
        }
    }
    if let (Phase::AfterTool, Some(call)) = (event.phase, &event.call) {
        session.state.guard.recall_start(&event.agent, call);
    }
    if event.agent.is_none() && event.typed_prompt().is_some() {
        session.state.findings.clear();
    }
    let mut answer = Answer::default();
    for activity in &event.activities {
        for note in session.state.guard.apply(activity, book) {
            answer.merge(answer_to(&note));
            session.take(note);
        }
        if activity.agent.is_none() && matches!(activity.event, Event::TurnEnded(_)) {
            session.summarise();
        }
    }
    if event.reaches_model() {
        let own = session.state.untold.extract_if(.., |held| held.agent == event.agent);
        answer.to_model = own.map(|held| held.text).collect();
    }
    session.save()?;
    Ok(answer)
}

fn answer_to(note: &Note) -> Answer {
    match note {
        Note::Refusal { reason, .. } => Answer { block: Some(reason.clone()), ..Answer::default() },
        Note::Found(anomaly)
            if anomaly.finding.severity == Severity::High
                && anomaly.finding.action > Action::Log =>
        {
            let (finding, name) = (&anomaly.finding, anomaly.name);
            let done = match finding.action {
                Action::Block => "The call was refused; your next prompt lifts that.",
                _ => "The agent was warned.",
            };
            let text = format!(
                "{MARKER} {} ({name}) in {}: {}. {done}",
                finding.rule, finding.agent, finding.description
            );
            Answer { to_person: vec![text], ..Answer::default() }
        }
        _ => Answer::default(),
    }
}
