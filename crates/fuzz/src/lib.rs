//! One fuzz target for each parser that heeler has. A target panics when its parser does, or when
//! what comes out breaks a promise.
//!
//! `run.sh` fuzzes them. The tests replay `seeds/<target>/`, where each find is kept.

use heeler_model::{Activity, Evidence, Provider, Session, SessionState, Status};

pub type Target = fn(&[u8]);

pub const TARGETS: &[(&str, Target)] = &[
    ("claude_transcript", |bytes| fold(&heeler_observe::fuzzing::claude_transcript(bytes))),
    ("codex_rollout", |bytes| fold(&heeler_observe::fuzzing::codex_rollout(bytes))),
    ("opencode_log", |bytes| heeler_observe::fuzzing::opencode_log(&text(bytes))),
    ("opencode_message", |bytes| fold(&heeler_observe::fuzzing::opencode_message(bytes))),
    ("hook_payloads", hook_payloads),
    ("reply", reply),
    ("wait_target", wait_target),
    ("shell_line", shell_line),
    ("rule_file", rule_file),
    ("monitor_output", monitor_output),
    ("monitor_pattern", monitor_pattern),
];

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn fold(activities: &[Activity]) {
    let mut state = SessionState::default();
    activities.iter().for_each(|activity| state.apply(activity));
    let mut session = Session::new(Provider::Claude, "id", Status::Idle, Evidence::Transcript);
    state.describe(&mut session);
    state.set_status_of(&mut session);
    let Session { name, branch, tool, tool_detail, input_request_subject, .. } = session;
    for line in [name, branch, tool, tool_detail, input_request_subject].iter().flatten() {
        assert!(line.chars().count() <= 200 && !line.contains(char::is_control), "{line:?}");
    }
}

fn hook_payloads(bytes: &[u8]) {
    for provider in Provider::RUNTIMES {
        let events = heeler_hook::fuzzing::events(provider, &text(bytes));
        fold(&events.into_iter().flat_map(|event| event.activities).collect::<Vec<_>>());
    }
}

fn reply(bytes: &[u8]) {
    let reply = text(bytes);
    if let Some(question) = heeler_model::closing_question(&reply) {
        assert!(question.contains(['?', '？', '؟', ':']), "{question:?}");
    }
    assert!(heeler_model::text::clean_ending(&reply, 20).chars().count() <= 20);
}

/// Only reads the target. Nothing is probed.
fn wait_target(bytes: &[u8]) {
    let request = heeler_wait::Request { targets: vec![text(bytes)], ..Default::default() };
    if let Err(refusal) = heeler_wait::Wait::new(request) {
        assert!(!refusal.message.is_empty());
    }
}

fn shell_line(bytes: &[u8]) {
    let line = heeler_shell::parse(&text(bytes));
    assert!(line.commands.len() <= heeler_shell::MAX_COMMANDS || line.fault.is_some());
    for command in &line.commands {
        std::hint::black_box((command.unwrapped(), command.program(), command.arguments()));
    }
}

fn rule_file(bytes: &[u8]) {
    let set = heeler_rules::RuleSet::of_text(&text(bytes), "hookify.x.local.md".as_ref()).checked();
    assert!(!set.rules.is_empty() || !set.faults.is_empty(), "a file was passed over in silence");
}

fn monitor_output(bytes: &[u8]) {
    for line in heeler_monitor::fuzzing::lines(bytes) {
        assert!(!line.contains(|it: char| it.is_control() && it != '\t'), "{line:?}");
    }
}

/// The first line is the pattern, and the rest what it is tried on.
fn monitor_pattern(bytes: &[u8]) {
    let text = text(bytes);
    let (pattern, line) = text.split_once('\n').unwrap_or((&text, ""));
    std::hint::black_box(heeler_monitor::fuzzing::matches(pattern, line));
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn every_seed_and_find_passes() {
        for (name, target) in super::TARGETS {
            let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name);
            for seed in seeds.read_dir().unwrap() {
                let seed = seed.unwrap().path();
                println!("{}", seed.display());
                target(&std::fs::read(seed).unwrap());
            }
        }
    }
}
