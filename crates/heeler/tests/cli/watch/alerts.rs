//! What opens an incident, and what must not.

use heeler_rig::{Sandbox, Signal, signal, until};
use serde_json::json;

use super::*;
use crate::discover::files::{Codex, call, prompt, reply, result};

#[test]
fn a_prompt_opens_once_is_acknowledged_and_opens_anew() {
    let sandbox = Sandbox::new();
    let [api] = sessions(&sandbox, ["api"]);
    let watch = Watch::of_list(&sandbox, json!({ "targets": [target("api")] }));
    api.add(&[prompt("clean up"), call("Bash", json!({ "command": "rm -r build" }))]).set(WAITING);
    let first = watch.incident(
        "api",
        json!({ "condition": "input_requested", "alert": { "detail": "Bash: rm -r build" } }),
    );
    api.set(WAITING);

    assert_eq!(watch.json(&format!("ack --incident {}", first["id"]))["acknowledged"], true);
    let seen = watch.incident("api", json!({ "id": first["id"] }));
    assert!(seen["acknowledged_at"].is_string() && seen["notified_at"].is_null(), "{seen}");
    assert_eq!(watch.refusal("ack --incident 99"), "not_found");

    api.set("busy");
    watch.target(json!({ "status": "running_tool", "incidents": [] }));
    api.set(WAITING);
    watch.incident("api", json!({ "id": 2, "acknowledged_at": null }));
    assert_eq!(watch.story("api"), "+input_requested -input_requested +input_requested");
}

#[test]
fn lost_contact_is_no_exit_and_a_restart_is_a_new_generation() {
    let sandbox = Sandbox::new();
    let [api] = sessions(&sandbox, ["api"]);
    let watch = Watch::of_list(&sandbox, json!({ "targets": [target("api"), target("ghost")] }));
    std::fs::remove_file(&api.record_path).unwrap();
    watch.incident("api", json!({ "condition": "observation_lost" }));
    watch.target(json!({ "id": "api", "status": "idle", "status_is_current": false }));
    watch.target(json!({ "id": "ghost", "status": "unavailable", "reason": "contact_lost" }));
    watch.incident("ghost", json!({ "condition": "observation_lost" }));

    drop(api);
    watch.incident("api", json!({ "condition": "exit", "generation": 1 }));
    let _back = sessions(&sandbox, ["api", "ghost"]);
    watch.target(json!({ "id": "api", "status": "idle", "generation": 2, "incidents": [] }));
    watch.target(json!({ "id": "ghost", "status": "idle", "generation": 1, "incidents": [] }));
    assert_eq!(watch.story("api"), "+observation_lost -observation_lost +exit -exit");
}

#[test]
fn the_exit_of_a_session_that_cannot_be_seen_is_still_reported() {
    let sandbox = Sandbox::new();
    let ([api], hidden) = (sessions(&sandbox, ["api"]), sandbox.command("cat").spawn());
    let by_pid =
        json!({ "id": "hidden", "provider": "claude", "attachment": { "pid": hidden.pid() } });
    let mut watch = Watch::of_list(&sandbox, json!({ "targets": [target("api"), by_pid] }));
    assert!(watch.started["warnings"][0].as_str().unwrap().contains("\"hidden\" is none of"));
    watch.kill();
    std::fs::remove_file(&api.record_path).unwrap();
    watch.resume();
    watch.target(json!({ "id": "api", "status": "idle", "reason": "contact_lost" }));
    drop((api, hidden));
    watch.incident("api", json!({ "condition": "exit" }));
    watch.incident("hidden", json!({ "condition": "exit" }));
}

#[test]
fn a_new_conversation_is_followed_also_while_the_instance_is_down() {
    let sandbox = Sandbox::new();
    let [mut api] = sessions(&sandbox, ["api"]);
    let mut watch = Watch::of_list(&sandbox, json!({ "targets": [target("api")] }));
    api.record["sessionId"] = "second".into();
    api.set("idle");
    watch.target(json!({ "session_id": "second", "generation": 2 }));
    assert_eq!(watch.json("watch sync")["unchanged"], json!(["api"]));
    watch.json("stop");
    api.record["sessionId"] = "third".into();
    api.set("idle");
    watch.resume();
    watch.target(json!({ "session_id": "third", "generation": 3, "status": "idle" }));

    let followed = watch.events().into_iter().filter(|event| event["type"] == "session_followed");
    let step = |from, to| json!({ "from_session_id": from, "to_session_id": to, "pid": api.record["pid"], "proc_start": api.record["procStart"] });
    let evidence: Vec<_> = followed.map(|mut event| event["evidence"].take()).collect();
    assert_eq!(evidence, [step("api", "second"), step("second", "third")]);
    assert_eq!(watch.story("api"), "");
}

#[test]
fn all_tells_of_what_needs_a_person_and_of_nothing_else() {
    let sandbox = Sandbox::new();
    let [old, fresh, picker, quitter] = sessions(&sandbox, ["old", "fresh", "picker", "quitter"]);
    old.add(&[prompt("hi"), reply("Done long ago.")]).set("idle");
    let _reviewed = Codex::start(&sandbox, "auto_review");
    let watch = Watch::start(&sandbox, &["--all"]);
    watch.target(json!({ "provider": "codex", "status": "running_tool" }));
    picker.set("waiting:dialog open");
    drop(quitter);
    watch.target(json!({ "id": "quitter", "status": "exited" }));

    let [done, asker, victim] = sessions(&sandbox, ["done", "asker", "victim"]);
    for (session, id) in [(&done, "done"), (&asker, "asker"), (&victim, "victim")] {
        session.add(&[prompt("go")]).set("busy");
        watch.target(json!({ "id": id, "status": "active" }));
    }
    done.add(&[reply("The permission checks and approvals now pass.")]).set("idle");
    asker.add(&[reply("Should I use Postgres or SQLite?")]).set("idle");
    watch.incident("done", json!({ "condition": "finished" }));
    watch.incident(
        "asker",
        json!({ "condition": "input_requested", "alert": { "inferred": true } }),
    );

    // The idle reminder, a minute after the turn.
    let reminder = json!({ "hook_event_name": "Notification", "notification_type": "idle_prompt", "session_id": "done" });
    sandbox.heeler(["hook"]).stdin(reminder.to_string()).ok();
    done.set("idle");
    fresh.set("idle");
    drop(victim);
    watch.incident("victim", json!({ "condition": "exit" }));

    let incidents = watch.events().into_iter().filter(|event| event["condition"].is_string());
    assert_eq!(incidents.count(), 3, "{}", sandbox.heeler(["events"]).ok());
}

#[test]
fn a_turn_with_background_work_finishes_once_at_its_real_end() {
    let sandbox = Sandbox::new();
    let [api] = sessions(&sandbox, ["api"]);
    let policy = json!({ "alert_on": ["finished", "idle"], "idle_grace_seconds": 1 });
    let watch = Watch::of_list(&sandbox, json!({ "targets": [target_with("api", policy)] }));
    let build = call("Bash", json!({ "command": "make", "run_in_background": true }));
    let began = result("Bash", json!({ "backgroundTaskId": "b1" }));
    api.add(&[prompt("build"), build, began, reply("It is building.")]).set("shell");
    let is_waiting = json!({ "last_turn": "completed", "incidents": [{ "condition": "idle" }] });
    watch.target(is_waiting);

    let notice = "<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n</task-notification>";
    api.add(&[prompt(notice)]).set("busy");
    watch.target(json!({ "status": "active" }));
    api.add(&[reply("It built.")]).set("idle");
    until("finished", || watch.story("api").contains("+finished"));
    let finished = watch.events().into_iter().filter(|event| event["condition"] == "finished");
    assert_eq!(
        finished.map(|event| event["evidence"]["alert"]["detail"].clone()).collect::<Vec<_>>(),
        ["It built."]
    );
}

#[test]
fn a_question_in_prose_counts_only_where_the_transcript_is_observed() {
    let sandbox = Sandbox::new();
    let [api] = sessions(&sandbox, ["api"]);
    api.add(&[prompt("go"), reply("Shall I push it?")]).set("idle");
    let mut reading = target("api");
    reading["id"] = "reading".into();
    reading["observations"] = json!({ "transcript": true });
    let watch = Watch::of_list(&sandbox, json!({ "targets": [target("api"), reading] }));
    watch.incident("reading", json!({ "condition": "input_requested" }));
    watch.target(json!({ "id": "api", "status": "idle", "incidents": [] }));
}

#[test]
fn a_high_finding_of_the_guard_is_an_anomaly() {
    let sandbox = Sandbox::new();
    let _api = sessions(&sandbox, ["api"]);
    let watch = Watch::start(&sandbox, &["--all"]);
    let finding = json!({ "rule": "tool-loop", "severity": "HIGH", "action": "block", "agent": "main",
        "at": "2026-01-01T00:00:00Z", "description": "the same call, six times" });
    let health = json!({ "version": 1, "data": { "score": 60, "findings": [finding] } });
    sandbox.write(sandbox.state().join("sessions/claude/api/health.json"), health.to_string());
    let alert = json!({ "detail": "tool-loop: the same call, six times" });
    watch.incident("api", json!({ "condition": "anomaly", "alert": alert }));
}

#[test]
fn a_pause_gives_no_burst() {
    let sandbox = Sandbox::new();
    let ids: Vec<_> = (0..60).map(|number| format!("s{number}")).collect();
    let sessions: Vec<_> = ids.iter().map(|id| Claude::start(&sandbox, id)).collect();
    let policy =
        json!({ "quiet_after_seconds": 3, "expected_quiet_until": "2100-01-01T00:00:00Z" });
    let targets: Vec<_> = ids.iter().map(|id| target_with(id, policy.clone())).collect();
    let watch = Watch::of_list(&sandbox, json!({ "targets": targets }));
    // The quiet is due while the instance is paused, however long it took to start.
    let due = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(1);
    let policy = json!({ "quiet_after_seconds": 3, "expected_quiet_until": due });
    let targets: Vec<_> = ids.iter().map(|id| target_with(id, policy.clone())).collect();
    write_list(&sandbox, json!({ "targets": targets }));
    watch.json("watch sync");
    signal(watch.pid(), Signal::STOP);
    let paused_at = jiff::Timestamp::now();
    sessions[7].set(WAITING);
    until("the deadlines to pass", || jiff::Timestamp::now().duration_since(due).as_secs() >= 5);
    let woken_at = jiff::Timestamp::now();
    signal(watch.pid(), Signal::CONT);

    watch.incident("s0", json!({ "condition": "quiet" }));
    let at = |event: &Value| event["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let is_soon =
        |event: &Value| at(event) > paused_at && at(event).duration_since(woken_at).as_secs() < 3;
    let soon: Vec<_> = watch.events().into_iter().filter(is_soon).collect();
    assert!(soon.iter().all(|event| event["target_id"] == "s7"), "{soon:#?}");
    watch.target(json!({ "id": "s7", "status": "waiting_input" }));
}

#[test]
fn a_process_is_active_through_its_children_and_its_files() {
    let sandbox = Sandbox::new();
    let mut shell = sandbox.command("sh").spawn();
    let log = sandbox.path("logs/build.log");
    let process = heeler_process::identify(shell.pid()).unwrap();
    let as_birddog =
        heeler_process::started_at(process).unwrap().strftime("%a %b %e %T %Y").to_string();
    let process_target = |id: &str, start: &str| {
        json!({ "id": id, "provider": "process", "attachment": { "pid": shell.pid(), "proc_start": start },
            "observations": { "logs": [log] }, "policy": { "quiet_after_seconds": 0.3 } })
    };
    let targets =
        [process_target("job", &as_birddog), process_target("reused", "Mon Sep 21 15:53:11 2020")];
    let watch = Watch::of_list(&sandbox, json!({ "targets": targets }));
    watch.incident("reused", json!({ "condition": "exit" }));
    watch.incident("job", json!({ "condition": "quiet" }));

    sandbox.write(&log, "compiling\n");
    until("quiet to end and come back", || watch.story("job") == "+quiet -quiet +quiet");
    shell.send_line("sleep 600");
    watch.target(json!({ "id": "job", "status": "running_tool", "incidents": [] }));
    drop(shell);
    watch.incident("job", json!({ "condition": "exit" }));
}
