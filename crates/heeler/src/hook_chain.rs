//! The path of one hook call: translate it, record it, then ask the guard and the custom rules.

use std::io::ErrorKind;
use std::panic::catch_unwind;
use std::time::SystemTime;

use heeler_hook::{Answer, Failure, HookEvent, Phase, host_process};
use heeler_model::Provider;
use heeler_state::{Dirs, Settings};
use jiff::Timestamp;

/// The host's answer, if there is one. A failure or a panic gives `None`, and leaves a trace
/// for `doctor`.
pub(crate) fn handle(provider: Provider, payload: &[u8], guard_flag: bool) -> Option<String> {
    let dirs = Dirs::from_env().ok()?;
    let answered = catch_unwind(|| answer(provider, payload, guard_flag, &dirs));
    answered
        .unwrap_or_else(|_| Err("the hook panicked, which is a bug in heeler".into()))
        .inspect_err(|cause| Failure::note(&dirs, provider, cause))
        .ok()?
}

fn answer(
    provider: Provider,
    payload: &[u8],
    guard_flag: bool,
    dirs: &Dirs,
) -> Result<Option<String>, String> {
    let mut event = HookEvent::parse(provider, payload, Timestamp::now())
        .map_err(|error| format!("its input was not a hook event: {error}"))?;
    if event.activities.is_empty() {
        return Ok(None);
    }
    if let Err(error) = heeler_hook::record(&mut event, host_process(provider), dirs) {
        let cause = format!("session {} could not be recorded: {error}", event.session_id);
        // The guard would wait for the same lock. After other faults, custom rules still apply.
        if error.kind() == ErrorKind::TimedOut {
            return Err(cause);
        }
        Failure::note(dirs, provider, cause);
    }
    if event.phase == Phase::SessionStart {
        heeler_state::sweep(dirs, SystemTime::now(), heeler_process::is_alive);
    }

    let user = Settings::of_user(dirs).map_err(|error| format!("the guard is off: {error}"))?;
    let settings = event.cwd.as_ref().and_then(|cwd| user.in_project(cwd).ok()).unwrap_or(user);
    if !guard_flag && !settings.guard.enabled {
        return Ok(None);
    }
    let mut answer = Answer { to_model: std::mem::take(&mut event.held), ..Answer::default() };
    if !event.activities.is_empty() {
        answer.merge(judge(&event, dirs, &settings));
    }
    if let Some(mut next) = answer.block.as_ref().and_then(|reason| event.after_block(reason))
        && heeler_hook::record(&mut next, None, dirs).is_ok()
    {
        answer.merge(Answer { block: None, ..judge(&next, dirs, &settings) });
    }
    let later = answer.take_undeliverable(&event);
    if !later.is_empty()
        && let Err(error) = heeler_hook::hold(&event, later, dirs)
    {
        Failure::note(dirs, provider, format!("a warning could not be kept: {error}"));
    }
    Ok(answer.render(&event))
}

/// Asks everything that can object to the event.
fn judge(event: &HookEvent, dirs: &Dirs, settings: &Settings) -> Answer {
    let judges: &[fn(&HookEvent, &Dirs, &Settings) -> Answer] = &[
        // The anomaly rules.
        heeler_guard::judge,
        heeler_rules::judge,
    ];
    let mut answer = Answer::default();
    for judge in judges {
        answer.merge(judge(event, dirs, settings));
    }
    answer
}
