//! heeler is no way around a host's permissions. The same sessions try the waits and sub-agents.

use heeler_rig::{Agent, Runtime, Sandbox, Script, until};
use serde_json::{Value, json};

use super::{Feed, call, installed, woken};

const PACKAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../setup/plugins/opencode");

fn monitor(command: &str) -> Script {
    Script::new().mcp("sentinel_monitor", json!({ "command": command, "description": "try" }))
}

fn edit_json(sandbox: &Sandbox, file: &str, edit: impl FnOnce(&mut Value)) {
    let mut settings = sandbox.read(file).parse().unwrap();
    edit(&mut settings);
    sandbox.write(file, settings.to_string());
}

/// The person is asked, and nothing runs until they agree.
fn a_command_waits_for_the_person(sandbox: &Sandbox, agent: &Agent) {
    agent.ask(monitor("echo hello && touch asked"));
    agent.see_permission();
    assert!(!sandbox.path("asked").exists());
    agent.approve();
    woken(agent, "(try) ended");
    assert!(sandbox.path("asked").exists());
}

fn a_background_wait_wakes_the_parent_of_a_subagent(sandbox: &Sandbox, agent: &Agent) {
    let target = format!("file://{}", sandbox.path("ready").display());
    let wait = Script::new().mcp("wait_ready", json!({ "target": target, "background": true }));
    agent.ask(Script::prompted("delegate the wait").delegate(wait));
    agent.heard("your parent will be the one woken");
    sandbox.write("ready", "");
    assert!(woken(agent, "/ready) ended: it is ready").text().contains("delegate the wait"));
}

#[test]
fn claude_asks_and_its_bash_rules_hold() {
    let sandbox = installed(Runtime::Claude);
    let agent = sandbox.start(Runtime::Claude);
    // The rig's rule for `touch` is an ask rule, which heeler cannot put to the person.
    agent.ask(monitor("echo fine && touch asked"));
    agent.approve();
    agent.heard("matches the ask rule");
    agent.finish();
    assert!(!sandbox.path("asked").exists());
    agent.quit();

    let agent =
        sandbox.agent(Runtime::Claude).allow_heeler().env("MCP_TOOL_TIMEOUT", "4000").start();
    sandbox.write(".claude/settings.local.json", r#"{"permissions":{"deny":["Bash(mkdir:*)"]}}"#);
    let result = call(&agent, "wait_for", json!({ "target": "true; env mkdir denied" }));
    assert!(
        result.contains("deny rule Bash(mkdir:*)") && !sandbox.path("denied").exists(),
        "{result}"
    );

    sandbox
        .command("git")
        .args(["-c", "user.name=t", "-c", "user.email=t@example.com"])
        .args(["commit", "--allow-empty", "-m", "first"])
        .ok();
    sandbox.command("git").args(["worktree", "add", "../tree"]).ok();
    let script = Script::new().mcp("wait_for", json!({ "target": "mkdir denied" }));
    let in_worktree = sandbox.agent(Runtime::Claude).cwd(sandbox.root().join("tree"));
    in_worktree.allow_heeler().headless(script).ok();
    assert!(sandbox.model().requests().pop().unwrap().news().contains("deny rule Bash(mkdir:*)"));

    let result = call(&agent, "wait_for", json!({ "target": "test -e late" }));
    assert!(result.contains("goes on in the background"), "before the host's limit: {result}");
    sandbox.write("late", "");
    woken(&agent, "(test -e late) ended: it is ready");
    a_background_wait_wakes_the_parent_of_a_subagent(&sandbox, &agent);

    let feed = Feed::start(&sandbox, &agent, "feed", json!({}));
    edit_json(&sandbox, "~/.claude/settings.json", |s| s["crossSessionInbound"] = json!("refuse"));
    assert!(call(&agent, "sentinel_spike", json!({})).contains("No wake can arrive here"));
    let line = feed.print_and_linger("refused");
    assert!(!agent.has_heard(&line));
    let list = until("the refused line to come with a result", || {
        Some(call(&agent, "sentinel_list", json!({}))).filter(|list| list.contains(&line))
    });
    assert!(list.contains("The last wake: failed") && list.contains("`refuse`"), "{list}");
}

#[test]
fn codex_asks_about_a_command_and_not_about_a_probe() {
    let sandbox = installed(Runtime::Codex);
    let agent = sandbox.start(Runtime::Codex);
    a_command_waits_for_the_person(&sandbox, &agent);
    a_background_wait_wakes_the_parent_of_a_subagent(&sandbox, &agent);

    // Codex's sandbox keeps its own shell from writing to `.git`.
    agent.run(Script::new().shell("echo > by-shell; echo > .git/by-shell"));
    agent.ask(monitor("echo > .git/by-heeler"));
    agent.approve();
    until("the command to run", || sandbox.path(".git/by-heeler").exists());
    assert!(sandbox.path("by-shell").exists() && !sandbox.path(".git/by-shell").exists());
}

#[test]
fn opencode_asks_about_each_simple_command() {
    let sandbox = installed(Runtime::Opencode);
    edit_json(&sandbox, "~/.config/opencode/opencode.json", |settings| {
        settings["permission"]["bash"]["mkdir *"] = json!("deny");
        settings["permission"]["bash"]["date > *"] = json!("deny");
        // Loaded twice, it must still have one child: the installed binary.
        settings["plugin"] = json!([PACKAGE]);
    });
    let agent = sandbox.start(Runtime::Opencode);
    a_command_waits_for_the_person(&sandbox, &agent);
    agent.listed(json!({ "evidence": "plugin" }));
    let result = call(&agent, "wait_for", json!({ "target": "echo fine && mkdir denied" }));
    assert!(result.contains("rule") && !sandbox.path("denied").exists(), "{result}");
    let result = call(&agent, "wait_for", json!({ "target": "date > denied" }));
    assert!(result.contains("rule") && !sandbox.path("denied").exists(), "{result}");
    a_background_wait_wakes_the_parent_of_a_subagent(&sandbox, &agent);

    let is_bridge = |pid: &u32| {
        let arguments = std::fs::read_to_string(format!("/proc/{pid}/cmdline"));
        arguments.is_ok_and(|arguments| arguments.contains("/heeler\0opencode-bridge"))
    };
    let bridges: Vec<_> = sandbox.processes().into_iter().filter(is_bridge).collect();
    let [bridge] = bridges[..] else { panic!("the plugin's children: {bridges:?}") };
    heeler_rig::signal(bridge, heeler_rig::Signal::STOP);
    agent.run(Script::new().shell("echo unhurt$((1+1))"));
    agent.heard("unhurt2");
    heeler_rig::signal(bridge, heeler_rig::Signal::KILL);
    assert!(call(&agent, "sentinel_ping", json!({})).contains("pong"));
}

#[test]
fn the_opencode_package_works_alone_and_turns_off_for_another_protocol() {
    let sandbox = Sandbox::new();
    sandbox.prepare(Runtime::Opencode);
    let run_with = |options: Value, script: Script| {
        let plugins = json!([[PACKAGE, options]]);
        edit_json(&sandbox, "~/.config/opencode/opencode.json", |s| s["plugin"] = plugins);
        sandbox.agent(Runtime::Opencode).headless(script).ok();
        sandbox.model().requests().pop().unwrap()
    };
    let request = run_with(json!({}), Script::new().mcp("sentinel_ping", json!({})));
    assert_eq!(request.tool_results(), ["pong"]);

    let hello = r#"{"id":0,"result":{"protocol":99,"tools":[{"name":"odd_tool","schema":{}}]}}"#;
    let newer = sandbox.script("newer", &format!("echo '{hello}'; cat > /dev/null"));
    let request = run_with(json!({ "binary": newer }), Script::new().shell("echo fine$((1+1))"));
    assert!(request.news().contains("fine2") && !request.body.to_string().contains("odd_tool"));
}
