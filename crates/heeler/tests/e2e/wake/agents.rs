//! An orchestrator with no watch list.

use heeler_rig::{Runtime, Script, on_each_runtime};
use serde_json::json;

use super::{call, installed, woken};

fn an_orchestrator_lists_and_watches_a_worker(runtime: Runtime) {
    let sandbox = installed(runtime);
    let worker = sandbox.agent(Runtime::Claude).cwd("~/worker").start();
    let orchestrator = sandbox.agent(runtime).allow_heeler().start();
    assert!(call(&orchestrator, "agents_list", json!({})).contains(&worker.session_id()));
    assert!(call(&orchestrator, "agents_watch", json!({})).contains("Started the watch"));

    worker.ask(Script::new().shell_asking("touch needs-a-person"));
    woken(&orchestrator, "touch needs-a-person");
    worker.approve();
    let conversation = woken(&orchestrator, " finished").text();
    assert_eq!(conversation.matches("[watch:").count(), 2, "{conversation}");
    assert!(!worker.has_heard("[heeler]"));
}
on_each_runtime!(an_orchestrator_lists_and_watches_a_worker);
