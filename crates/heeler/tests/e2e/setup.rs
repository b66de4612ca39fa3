//! Installing into the real runtimes, and what their hooks then tell `discover`.

use std::path::Path;

use heeler_rig::{Agent, Gate, Runtime, Sandbox, Script, until};
use serde_json::{Value, json};

fn part(sandbox: &Sandbox, runtime: Runtime, name: &str) -> Value {
    let report = sandbox.heeler(["doctor", "--json"]).json();
    let runtimes = report["runtimes"].as_array().unwrap();
    let found = runtimes.iter().find(|found| found["provider"] == runtime.name()).unwrap();
    assert_eq!(found["version"], runtime.version());
    if std::env::var_os("HEELER_RIG_LATEST").is_none() {
        assert_eq!(found["tested_versions"], json!([runtime.version()]));
    }
    assert!(
        report["checks"].as_array().unwrap().iter().all(|check| check["status"] == "ok"),
        "{report:#}"
    );
    found["parts"].as_array().unwrap().iter().find(|part| part["part"] == name).unwrap().clone()
}

fn recorded(sandbox: &Sandbox, agent: &Agent) -> Value {
    let folder =
        sandbox.state().join("sessions").join(agent.runtime().name()).join(agent.session_id());
    sandbox.read(folder.join("reported.json")).parse::<Value>().unwrap()["data"].take()
}

/// The names of heeler's `sentinel_ping` that the model was last offered.
fn pings_offered(sandbox: &Sandbox) -> Vec<&'static str> {
    let request = sandbox.model().requests().pop().unwrap();
    let body = request.body.to_string();
    let names = ["mcp__heeler__sentinel_ping", "mcp__plugin_heeler_heeler__sentinel_ping"];
    names.into_iter().filter(|name| body.contains(name)).collect()
}

#[test]
fn an_approval_outside_the_codex_daemon_is_seen_through_hooks_that_the_person_trusted() {
    let sandbox = Sandbox::new();
    sandbox.prepare(Runtime::Codex);
    // With no title, the hook is the only sign of an approval.
    let settings = "~/.codex/config.toml";
    sandbox.write(settings, sandbox.read(settings).replace("[tui]", "[tui]\nterminal_title = []"));
    sandbox.install(Runtime::Codex, &[]);
    assert_eq!(part(&sandbox, Runtime::Codex, "hooks")["status"], "incomplete");

    let agent = sandbox.agent(Runtime::Codex).no_daemon().untrusted_hooks().spawn();
    agent.see("Hooks need review");
    agent.see("Trust all");
    agent.press("Down");
    agent.press("Enter");
    agent.ready();
    assert_eq!(part(&sandbox, Runtime::Codex, "hooks")["status"], "installed");
    sandbox.install(Runtime::Codex, &[]);
    assert_eq!(part(&sandbox, Runtime::Codex, "hooks")["status"], "installed", "it asks once");

    // SessionStart comes only with this first prompt.
    let gate = Gate::new();
    let command = "touch started; until [ -e go ]; do sleep 0.05; done";
    agent.ask(Script::new().hold(&gate).shell_asking(command));
    gate.reached();
    agent.listed(json!({ "status": "active" }));
    assert_eq!(recorded(&sandbox, &agent)["state"]["root"]["in_turn"], true);
    assert_eq!(recorded(&sandbox, &agent)["host"]["pid"], agent.pid());
    gate.open();
    let row = agent.listed(json!({ "status": "waiting_input", "evidence": "hook" }));
    assert!(row["input_request_subject"].as_str().unwrap().contains(command), "{row}");
    agent.approve();
    agent.listed(json!({ "status": "running_tool" }));
    sandbox.write("go", "");
    agent.finish();
    agent.listed(json!({ "status": "idle", "last_turn": "completed" }));

    sandbox.heeler(["uninstall"]).ok();
    assert_eq!(sandbox.command("codex").args(["mcp", "list", "--json"]).json(), json!([]));
    assert!(!sandbox.path("~/.codex/hooks.json").exists());
}

#[test]
fn the_opencode_plugin_is_the_evidence() {
    let sandbox = Sandbox::new();
    sandbox.install(Runtime::Opencode, &[]);
    let agent = sandbox.start(Runtime::Opencode);
    agent.ask(Script::new().delegate(Script::new().shell_asking("touch asked")));
    let asking = json!({ "status": "waiting_input", "evidence": "plugin", "input_request_subject": "bash: touch asked", "subagents": [{ "status": "waiting_input" }] });
    agent.listed(asking);
    agent.approve();
    agent.finish();
    agent.listed(json!({ "status": "idle", "evidence": "plugin", "last_turn": "completed", "subagents": [] }));

    agent.ask(Script::new().shell_asking("touch refused"));
    agent.refuse();
    agent.listed(json!({ "status": "idle", "evidence": "plugin", "last_turn": "interrupted" }));
    assert_eq!(part(&sandbox, Runtime::Opencode, "plugin")["status"], "installed");
}

#[test]
fn claude_hooks_follow_a_prompt_and_a_background_child() {
    let sandbox = Sandbox::new();
    sandbox.install(Runtime::Claude, &[]);
    let agent = sandbox.start(Runtime::Claude);
    agent.ask(Script::new().delegate(Script::new().shell_asking("touch asked")));
    agent
        .listed(json!({ "status": "waiting_input", "input_request_subject": "Bash: touch asked" }));
    let record = until("the hook's request", || {
        Some(recorded(&sandbox, &agent))
            .filter(|record| record["state"]["children"][0]["thread"]["requests"][0].is_object())
    });
    assert_eq!(record["host"]["pid"], agent.pid());
    assert_eq!(record["handoffs"][0]["child"], record["state"]["children"][0]["id"]);
    agent.approve();
    until("the child's real end", || recorded(&sandbox, &agent)["handoffs"] == json!([]));
    agent.listed(json!({ "status": "idle", "subagents": [] }));
    assert_eq!(part(&sandbox, Runtime::Claude, "hooks")["status"], "installed");
}

#[test]
fn hooks_and_tools_outlive_an_upgrade_under_a_running_agent() {
    let sandbox = Sandbox::new();
    sandbox.prepare(Runtime::Claude);
    let release = |version: &str| {
        let binary = sandbox.folder(format!("~/cellar/{version}")).join("heeler");
        sandbox.command("cp").arg(sandbox.binary()).arg(&binary).ok();
        sandbox.add_program("heeler", &binary);
        binary
    };
    let old = release("1.0.0");
    sandbox.command(&old).arg("install").ok();
    let agent = sandbox.agent(Runtime::Claude).allow_heeler().start();
    agent.run(Script::new().mcp("sentinel_ping", json!({})));
    agent.heard("pong");

    release("1.0.1");
    std::fs::remove_file(old).unwrap();
    agent.run(Script::new().mcp("wait_for", json!({ "target": "mkdir ran" })).say("Upgraded."));
    assert!(sandbox.path("ran").exists(), "{}", agent.last_result());
    until("the new binary's hook", || {
        recorded(&sandbox, &agent)["state"]["last_reply"] == "Upgraded."
    });
}

#[test]
fn the_claude_plugin_works_alone_and_runs_nothing_twice() {
    let sandbox = Sandbox::new();
    sandbox.prepare(Runtime::Claude);
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let plugin = |words: &[&str]| sandbox.command("claude").arg("plugin").args(words);
    plugin(&["validate"]).arg(repository).ok();
    plugin(&["marketplace", "add"]).arg(repository).ok();
    plugin(&["install", "heeler@heeler"]).ok();
    let installed = part(&sandbox, Runtime::Claude, "plugin");
    assert_eq!(
        (&installed["status"], &installed["version"]),
        (&json!("installed"), &json!(env!("CARGO_PKG_VERSION")))
    );

    // The guard logs a summary for each Stop hook that ran.
    sandbox.settings("[guard]\nenabled = true");
    let one_turn = || {
        sandbox.agent(Runtime::Claude).headless(Script::new().shell("echo hello")).ok();
        let logs = sandbox
            .command("sh")
            .args(["-c", "cat .claude/audit/*.jsonl; rm -rf .claude/audit"])
            .ok();
        (logs.matches(r#""event":"summary""#).count(), pings_offered(&sandbox))
    };
    assert_eq!(one_turn(), (1, vec!["mcp__plugin_heeler_heeler__sentinel_ping"]));

    let agent = sandbox.start(Runtime::Claude);
    agent.submit("/heeler:heeler-rule never deploy on Fridays");
    let request = agent.heard("heeler rules test --rule -");
    assert!(request.text().contains("never deploy on Fridays"));
    assert!(request.body.to_string().contains("heeler:heeler-conversation-analyzer"));
    agent.idle();
    agent.quit();
    std::fs::remove_dir_all(sandbox.path(".claude/audit")).unwrap();

    let settings = sandbox.read("~/.claude/settings.json");
    sandbox.install(Runtime::Claude, &[]);
    assert_eq!(one_turn(), (1, vec!["mcp__heeler__sentinel_ping"]));
    let servers = sandbox.command("claude").args(["mcp", "list"]).ok();
    assert_eq!(
        servers.matches("Connected").count(),
        2,
        "the spare server is no failure: {servers}"
    );

    assert!(sandbox.heeler(["uninstall"]).ok().contains("claude plugin uninstall heeler@heeler"));
    assert_eq!(sandbox.read("~/.claude/settings.json"), settings);
    std::fs::remove_file(sandbox.root().join("bin/heeler")).unwrap();
    let agent = sandbox.start(Runtime::Claude);
    agent.see("needs the heeler binary");
    agent.see("cargo install");
    agent.run(Script::new().shell("echo still$((1+1))"));
    agent.heard("still2");
    assert!(!agent.screen().contains("hook error"), "{}", agent.screen());
    agent.quit();

    sandbox.add_program("heeler", sandbox.binary());
    plugin(&["uninstall", "heeler@heeler"]).ok();
    assert_eq!(one_turn(), (0, Vec::new()));
}
