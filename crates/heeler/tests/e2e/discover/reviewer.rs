use heeler_rig::{Runtime, Sandbox, Script};
use serde_json::json;

use super::Feed;

#[test]
fn an_approval_that_the_automatic_reviewer_handles_waits_on_nobody() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.codex/config.toml", "approvals_reviewer = \"auto_review\"\n");
    let feed = Feed::start(&sandbox);
    let codex = sandbox.start(Runtime::Codex);
    feed.shows(&codex, json!({ "status": "idle" }));
    codex.run(Script::new().shell_asking("touch file").say("It was reviewed."));
    // The scripted model gives the reviewer no verdict, which Codex takes as a denial.
    codex.see("Request denied");
    feed.shows(&codex, json!({ "status": "idle", "last_turn": "completed" }));
    let rows = feed.rows(&codex.session_id());
    assert!(rows.iter().all(|row| row["status"] != "waiting_input"), "{rows:#?}");
}
