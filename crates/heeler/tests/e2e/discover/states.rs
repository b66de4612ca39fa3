//! One session through every state that a person can bring about.

use heeler_rig::{Agent, Gate, Launch, Runtime, Sandbox, Script, Signal, on_each_runtime, until};
use serde_json::{Value, json};

use super::{Feed, runs_until, sandbox, shell_tool};

on_each_runtime!(every_state);
fn every_state(runtime: Runtime) {
    let sandbox = sandbox();
    tour(&sandbox, sandbox.agent(runtime), shell_tool(runtime));
}

#[test]
fn every_state_of_codex_in_code_mode() {
    let sandbox = sandbox();
    tour(&sandbox, sandbox.agent(Runtime::Codex).code_mode().through_npm(), "exec");
}

#[test]
fn every_state_of_codex_without_its_daemon() {
    let sandbox = sandbox();
    tour(&sandbox, sandbox.agent(Runtime::Codex).no_daemon(), "exec_command");
}

fn tour(sandbox: &Sandbox, launch: Launch, shell: &str) {
    // It starts first, so the runtime's folders appear while it runs.
    let feed = Feed::start(sandbox);
    let agent = launch.start();
    let unprompted =
        json!({ "provider": agent.runtime().name(), "status": "idle", "last_turn": null });
    sandbox.listed(&[], &unprompted);

    thinking_and_tools(sandbox, &agent, &feed, shell);
    turns_that_end_badly(&agent, &feed);
    a_call_right_after_a_prompt(sandbox, &agent, &feed);
    a_subagent(sandbox, &agent, &feed);
    questions(sandbox, &agent, &feed);
    endings(sandbox, &agent, &feed);
}

fn idle_after(last_turn: &str) -> Value {
    json!({ "status": "idle", "last_turn": last_turn, "tool": null, "subagents": [] })
}

#[track_caller]
fn asks_about(agent: &Agent, feed: &Feed, words: &str) {
    feed.shows(agent, json!({ "status": "waiting_input", "input_request_visibility": "observed" }));
    until(&format!("a subject with {words:?}"), || {
        let row = agent.listed(json!({ "status": "waiting_input" }));
        let subject = row["input_request_subject"].as_str().unwrap_or_default();
        if subject.contains(words) { Ok(()) } else { Err(row) }
    });
}

fn thinking_and_tools(sandbox: &Sandbox, agent: &Agent, feed: &Feed, shell: &str) {
    let gate = Gate::new();
    let running = json!({ "status": "running_tool", "tool": shell, "input_request_kind": null });
    agent.ask(
        Script::new()
            .hold(&gate)
            .shell(runs_until("first"))
            .shell_asking(format!("touch approved; {}", runs_until("second"))),
    );
    gate.reached();
    let row =
        feed.shows(agent, json!({ "status": "active", "live": true, "status_is_current": true }));
    assert_eq!(row["cwd"], json!(sandbox.project()));
    assert_eq!(row["version"], agent.runtime().version());
    assert_eq!(row["branch"], "main");

    gate.open();
    feed.shows(agent, running.clone());

    sandbox.write("first", "");
    agent.see_permission();
    asks_about(agent, feed, "touch approved");

    agent.approve();
    feed.shows(agent, running);

    sandbox.write("second", "");
    agent.finish();
    feed.shows(agent, idle_after("completed"));
}

fn turns_that_end_badly(agent: &Agent, feed: &Feed) {
    let gate = Gate::new();
    agent.ask(Script::new().shell("true").hold(&gate));
    gate.reached();
    agent.interrupt();
    feed.shows(agent, idle_after("interrupted"));

    agent.run(Script::new().fail(400));
    feed.shows(agent, idle_after("error"));

    agent.ask(Script::new().shell_asking("touch refused"));
    agent.refuse();
    feed.shows(agent, idle_after("interrupted"));

    agent.run(Script::new().fail(429));
    feed.shows(agent, idle_after("rate_limited"));
}

fn a_subagent(sandbox: &Sandbox, agent: &Agent, feed: &Feed) {
    let gate = Gate::new();
    agent.ask(
        Script::new()
            .delegate(Script::new().hold(&gate).shell_asking("touch by-child"))
            .say("It is delegated."),
    );
    gate.reached();
    if agent.runtime() != Runtime::Opencode {
        // The parent's own turn ends, and only its child keeps it busy.
        agent.see("It is delegated.");
    }
    let row = feed.shows(agent, json!({ "subagents": [{ "status": "active" }] }));
    assert!(row["status"] == "active" || row["status"] == "running_tool", "{row}");
    assert_eq!(sandbox.sessions(&[]).len(), 1, "a child is no row of its own");

    gate.open();
    agent.see_permission();
    asks_about(agent, feed, "touch by-child");
    assert!(!sandbox.path("by-child").exists(), "only the person answers");

    agent.approve();
    feed.shows(agent, idle_after("completed"));
}

/// The terminal's title that showed one prompt must not make a prompt out of the next call.
fn a_call_right_after_a_prompt(sandbox: &Sandbox, agent: &Agent, feed: &Feed) {
    agent.ask(Script::new().shell_asking("touch quick"));
    asks_about(agent, feed, "touch quick");
    agent.approve();
    agent.finish();
    feed.shows(agent, idle_after("completed"));

    let earlier = feed.rows(&agent.session_id()).len();
    agent.ask(Script::new().shell(runs_until("third")));
    feed.shows(agent, json!({ "status": "running_tool" }));
    sandbox.write("third", "");
    agent.finish();
    let rows = feed.rows(&agent.session_id()).split_off(earlier);
    assert!(rows.iter().all(|row| row["status"] != "waiting_input"), "{rows:?}");
}

fn questions(sandbox: &Sandbox, agent: &Agent, feed: &Feed) {
    agent.run(Script::new().say("I found the cause. Shall I implement it?\n\nIt takes a minute."));
    let inferred = json!({ "status": "waiting_input", "input_request_kind": "question_inferred" });
    let row = feed.shows(agent, inferred);
    assert!(
        row["input_request_subject"].as_str().unwrap().contains("Shall I implement it?"),
        "{row}"
    );
    assert_eq!(sandbox.sessions(&["--exact"])[0]["status"], "idle");

    agent.run(
        Script::new().say("It now asks for permission and waits for approval. Anything else?"),
    );
    feed.shows(agent, idle_after("completed"));

    agent.ask(Script::new().question("Which colour?"));
    agent.see_question();
    asks_about(agent, feed, "Which colour?");
    agent.answer();
    agent.finish();
    feed.shows(agent, idle_after("completed"));
}

fn endings(sandbox: &Sandbox, agent: &Agent, feed: &Feed) {
    let old = agent.listed(json!({}));
    agent.new_conversation();
    agent.run(Script::new());
    let new = feed.shows(agent, idle_after("completed"));
    assert_ne!(new["session_id"], old["session_id"]);
    assert_eq!(new["pid"], old["pid"]);
    until("the old conversation to leave the list", || sandbox.sessions(&[]).len() == 1);
    agent.listed(json!({ "location": { "tmux": { "pane": agent.id() } } }));
    // The daemon does close the old thread. Anywhere else, the same process has only moved on.
    if old["shared_process"] != true {
        let rows = feed.rows(old["session_id"].as_str().unwrap());
        assert!(rows.iter().all(|row| row["status"] != "exited"), "{rows:?}");
    }

    let id = agent.session_id();
    agent.quit();
    feed.says(&id, &json!({ "status": "exited", "live": false }));
    assert_eq!(sandbox.sessions(&[]), [] as [Value; 0]);
    // A terminal that hosts its own threads can exit before it has removed their locks.
    if old["shared_process"] != true {
        return;
    }
    // A client that stayed subscribed to the sub-agent would keep it loaded, and so locked.
    until("every Codex thread to close", || {
        let locks = std::fs::read_dir(sandbox.path("~/.codex/thread-writer-locks"));
        locks.into_iter().flatten().flatten().all(|lock| lock.file_name() == ".coordination.lock")
    });
}

on_each_runtime!(a_killed_headless_run_is_not_live);
fn a_killed_headless_run_is_not_live(runtime: Runtime) {
    let sandbox = sandbox();
    let feed = Feed::start(&sandbox);
    let run = sandbox.agent(runtime).headless(Script::new().shell(runs_until("never"))).spawn();
    let running = json!({ "status": "running_tool", "headless": true, "pid": run.pid() });
    let row = sandbox.listed(&[], &running);
    let id = row["session_id"].as_str().unwrap();
    feed.says(id, &running);

    // Nobody has waited for the process yet, so it is a zombie.
    run.signal(Signal::KILL);
    feed.says(id, &json!({ "status": "exited" }));
    assert_eq!(sandbox.sessions(&[]), [] as [Value; 0]);
    drop(run);
    sandbox.listed(&["--all"], &json!({ "session_id": id, "live": false }));
}

#[test]
fn a_reused_pid_is_not_live() {
    let sandbox = sandbox();
    let agent = sandbox.start(Runtime::Claude);
    agent.run(Script::new());
    let id = agent.session_id();
    agent.kill();

    let stranger = sandbox.command("sleep").arg("600").spawn();
    let record = |pid: u32| sandbox.path(format!("~/.claude/sessions/{pid}.json"));
    let stale = sandbox.read(record(agent.pid()));
    let pid = |pid: u32| format!("\"pid\":{pid},");
    assert!(stale.contains(&pid(agent.pid())), "{stale}");
    std::fs::remove_file(record(agent.pid())).unwrap();
    sandbox.write(record(stranger.pid()), stale.replace(&pid(agent.pid()), &pid(stranger.pid())));

    assert_eq!(sandbox.sessions(&[]), [] as [Value; 0]);
    sandbox.listed(&["--all"], &json!({ "session_id": id, "live": false }));
}
