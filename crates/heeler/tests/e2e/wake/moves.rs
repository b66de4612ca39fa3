//! The person moves, rewinds or branches a conversation that has monitors.

use heeler_rig::{Agent, Runtime, Sandbox, Script, until};
use serde_json::{Value, json};

use super::{Feed, call, installed, woken};

fn sessions(sandbox: &Sandbox) -> Vec<Value> {
    serde_json::from_value(sandbox.heeler(["discover", "--json"]).json()["sessions"].take())
        .unwrap()
}

#[test]
fn a_claude_conversation_that_moves_to_the_background_is_followed_told_and_still_bound() {
    let sandbox = installed(Runtime::Claude);
    let launch = sandbox.agent(Runtime::Claude).allow_heeler();
    let agent = launch.arg("--disallowedTools=Bash(mkdir *)").start();
    let feed = Feed::start(&sandbox, &agent, "feed", json!({}));
    let old_id = agent.session_id();
    let mut follower = sandbox.heeler(["discover", "--follow", "--json"]).spawn();
    follower.next_json();

    agent.press("Left");
    let moved = follower.find_json(|row| row["previous_session_id"] == old_id);
    sandbox.model().heard("this conversation moved to another process");
    feed.gone();
    until("one row for the conversation", || {
        sessions(&sandbox).iter().map(|row| &row["session_id"]).eq([&moved["session_id"]])
    });
    assert!(!follower.stdout().contains(r#""status":"exited""#), "{}", follower.stdout());

    let script = Script::new().mcp("wait_for", json!({ "target": "mkdir denied" }));
    agent.see("moved to the background");
    agent.press("Enter");
    agent.see_gone("moved to the background");
    agent.see("Noted.");
    agent.submit(&sandbox.model().prompt_for(script));
    sandbox.model().heard("matches the deny rule Bash(mkdir *)");
    assert!(!sandbox.path("denied").exists());
}

#[test]
fn no_ending_is_lost_to_claudes_limit_on_messages() {
    let sandbox = installed(Runtime::Claude);
    let agent = sandbox.agent(Runtime::Claude).allow_heeler().start();
    let command =
        "until [ -e go ]; do sleep 0.1; done; for n in $(seq 24); do echo $0 $n; sleep 0.3; done";
    for (name, delay) in [("first", 0.0), ("second", 0.15)] {
        let command = format!(
            "sh -c '{}' {name}",
            command.replace("; for", &format!("; sleep {delay}; for"))
        );
        call(&agent, "sentinel_monitor", json!({ "command": command, "description": name }));
    }
    sandbox.write("go", "");
    for name in ["first", "second"] {
        agent.heard(&format!("({name}) ended"));
        assert!((1..=24).all(|line| agent.has_heard(&format!("] {name} {line}\n"))));
    }
}

fn a_side_chat_and_a_rewind_leave_the_conversation_whole(sandbox: &Sandbox, agent: &Agent) {
    let id = agent.session_id();
    let mut follower = sandbox.heeler(["discover", "--follow", "--json"]).spawn();
    agent.run(Script::prompted("first prompt").shell("echo one"));
    agent.run(Script::prompted("second prompt").say("To be undone."));
    agent.press("Escape");
    agent.see("esc again");
    agent.press("Escape");
    agent.see("↵ rewind");
    agent.press("Enter");
    agent.see_gone("To be undone.");
    agent.see("second prompt");
    agent.press("C-u");
    agent.see_gone("second prompt");
    agent.run(Script::new().shell("echo two").say("After the rewind."));
    follower.find_json(|row| row["last_reply"] == "After the rewind.");
    agent.listed(json!({ "last_reply": "After the rewind." }));
    let audited = &sandbox.heeler(["audit", "--json"]).json()["sessions"];
    assert_eq!((&audited[0]["tool_calls"], &audited[1]), (&json!(2), &Value::Null), "{audited}");

    let feed = Feed::start(sandbox, agent, "feed", json!({}));
    agent.submit("/side what is this");
    sandbox.model().heard("what is this");
    woken(agent, &feed.print("beside the side chat"));
    let listed = sessions(sandbox);
    assert!(
        matches!(&listed[..], [row] if row["session_id"] == id && row["location"].is_object()),
        "{listed:?}"
    );
}

#[test]
fn codex_in_its_daemon_rewinds_and_chats_on_the_side() {
    let sandbox = installed(Runtime::Codex);
    let agent = sandbox.agent(Runtime::Codex).allow_heeler().start();
    a_side_chat_and_a_rewind_leave_the_conversation_whole(&sandbox, &agent);
}

#[test]
fn embedded_codex_rewinds_and_chats_on_the_side() {
    let sandbox = installed(Runtime::Codex);
    let agent = sandbox.agent(Runtime::Codex).allow_heeler().no_daemon().start();
    a_side_chat_and_a_rewind_leave_the_conversation_whole(&sandbox, &agent);
}

#[test]
fn a_wake_waits_while_opencode_can_redo() {
    let sandbox = installed(Runtime::Opencode);
    let agent = sandbox.start(Runtime::Opencode);
    let feed = Feed::start(&sandbox, &agent, "feed", json!({}));
    agent.run(Script::new().say("To be undone."));
    agent.submit("/undo");
    agent.see("reverted");
    let line = feed.print_and_linger("during the undo");
    assert!(!agent.has_heard(&line));
    agent.press("C-u");
    agent.submit("/redo");
    assert!(woken(&agent, &line).body.to_string().contains("To be undone."));
}
