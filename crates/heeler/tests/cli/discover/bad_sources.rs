use std::fs::{self, File};
use std::io::Write;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::SystemTime;

use heeler_rig::Sandbox;
use serde_json::json;

use super::files::{Claude, Codex, prompt, reply};
use super::{check, discover, has};

/// Adds bytes that were written long ago, so that they are not taken for a write in progress.
fn add_old_bytes(path: &Path, bytes: &[u8]) {
    let mut file = File::options().create(true).append(true).open(path).unwrap();
    file.write_all(bytes).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

#[track_caller]
fn check_problem(sandbox: &Sandbox, source: &Path, words: &str) {
    let found = discover(sandbox, &[]);
    let named = json!({ "source": source });
    let problem = found["problems"].as_array().unwrap().iter().find(|it| has(it, &named));
    assert!(problem.is_some_and(|it| it["message"].to_string().contains(words)), "{found:#}");
}

#[test]
fn a_bad_record_is_named_and_the_others_are_listed() {
    let sandbox = Sandbox::new();
    let _good = Claude::start(&sandbox, "good");
    let record = |pid: u32| sandbox.path(format!("~/.claude/sessions/{pid}.json"));
    add_old_bytes(&record(1), br#"{"pid":1,"sessionI"#);
    add_old_bytes(&record(2), &vec![b' '; 2 << 20]);
    sandbox.command("mkfifo").arg(record(3)).ok();
    check_problem(&sandbox, &record(1), "EOF");
    check_problem(&sandbox, &record(2), "1 MiB");
    check_problem(&sandbox, &record(3), "not a regular file");
    check(&sandbox, json!({ "session_id": "good" }));
}

#[test]
fn an_unknown_status_is_unavailable() {
    let sandbox = Sandbox::new();
    let claude = Claude::start(&sandbox, "api");
    claude.set("dreaming");
    check(
        &sandbox,
        json!({ "status": "unavailable", "reason": "status_unrecognised", "live": true }),
    );
    claude.set("waiting:sandbox request");
    check(&sandbox, json!({ "status": "waiting_input", "input_request_kind": "sandbox request" }));
}

#[test]
fn a_huge_line_is_named_and_no_question_is_guessed_from_before_it() {
    let sandbox = Sandbox::new();
    let claude = Claude::start(&sandbox, "api");
    claude.add(&[prompt("go"), reply("Shall I go on?")]);
    add_old_bytes(&claude.transcript, format!("\"{}\"\n", "x".repeat(50 << 20)).as_bytes());
    check_problem(&sandbox, &claude.transcript, "16 MiB");
    check(&sandbox, json!({ "status": "idle", "last_turn": null }));
    claude.add(&[prompt("go"), reply("Shall I stop?")]);
    check(&sandbox, json!({ "input_request_subject": "Shall I stop?" }));
}

#[test]
fn a_rollout_that_ends_half_written_is_unavailable() {
    let sandbox = Sandbox::new();
    let codex = Codex::start(&sandbox, "user");
    add_old_bytes(&codex.rollout, br#"{"type":"event_msg","payload":{"type":"task_comp"#);
    check_problem(&sandbox, &codex.rollout, "half written");
    check(&sandbox, json!({ "status": "unavailable", "reason": "source_unreadable" }));
}

#[test]
fn an_unreadable_transcript_leaves_the_registry_status() {
    let sandbox = Sandbox::unprivileged();
    let claude = Claude::start(&sandbox, "api");
    claude.add(&[prompt("go")]).set("busy");
    fs::set_permissions(&claude.transcript, std::os::unix::fs::PermissionsExt::from_mode(0o000))
        .unwrap();
    check_problem(&sandbox, &claude.transcript, "ermission denied");
    check(&sandbox, json!({ "status": "active" }));
}

#[test]
fn a_daemon_that_never_answers_is_named_and_holds_nothing_up_for_ever() {
    let sandbox = Sandbox::new();
    let _claude = Claude::start(&sandbox, "api");
    let socket = sandbox.folder("~/.codex/app-server-control").join("app-server-control.sock");
    let _silent = UnixListener::bind(&socket).unwrap();
    let found = discover(&sandbox, &[]);
    assert!(has(&found["problems"][0], &json!({ "source": socket })), "{found:#}");
    assert_eq!(found["sessions"][0]["session_id"], "api");
}
