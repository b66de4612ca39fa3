//! `heeler audit` on transcripts that the test writes.

use std::path::PathBuf;

use heeler_rig::Sandbox;
use serde_json::{Value, json};

/// A Claude Code transcript in which each request uses 1,000 tokens and each row takes a second.
struct Transcript {
    id: &'static str,
    rows: Vec<Value>,
}

impl Transcript {
    fn new(id: &'static str) -> Self {
        Self { id, rows: vec![json!({ "type": "user", "message": { "content": "Go" } })] }
    }

    fn call(mut self, name: &str, input: Value, result: Value) -> Self {
        let id = format!("{}-{}", self.id, self.rows.len());
        let call = json!({ "type": "tool_use", "id": id, "name": name, "input": input });
        let message = json!({ "id": id, "content": [call], "usage": { "input_tokens": 1000 } });
        self.rows.push(json!({ "type": "assistant", "message": message }));
        let block = json!({ "type": "tool_result", "tool_use_id": id, "content": "same" });
        self.rows.push(
            json!({ "type": "user", "message": { "content": [block] }, "toolUseResult": result }),
        );
        self
    }

    fn runs(self, times: usize, command: &str) -> Self {
        (0..times).fold(self, |this, _| this.call("Bash", json!({ "command": command }), json!({})))
    }

    fn delegates(self, agent_type: &str, title: &str) -> Self {
        let input = json!({ "subagent_type": agent_type, "description": title, "prompt": title });
        let result = json!({ "status": "completed", "agentId": "a29d7", "totalTokens": 44_000, "totalToolUseCount": 3 });
        self.call("Agent", input, result)
    }

    fn text(&self, cwd: &str, start: jiff::Timestamp) -> String {
        let line = |(at, row): (usize, &Value)| {
            let mut row = row.clone();
            (row["sessionId"], row["cwd"]) = (self.id.into(), cwd.into());
            row["timestamp"] = json!(start + std::time::Duration::from_secs(at as u64));
            format!("{row}\n")
        };
        self.rows.iter().enumerate().map(line).collect()
    }

    fn save(&self, sandbox: &Sandbox) -> PathBuf {
        let text = self.text("/src/api", "2026-01-05T10:00:00Z".parse().unwrap());
        sandbox.write(format!("history/{}.jsonl", self.id), text)
    }
}

fn history(sandbox: &Sandbox) {
    Transcript::new("honest").runs(2, "make").save(sandbox);
    Transcript::new("circles")
        .runs(7, "make \x1b[31mall")
        .delegates("Explore", "Find the parser")
        .save(sandbox);
    sandbox.write("history/notes.jsonl", "{\"shopping\": []}\n");
}

#[test]
fn the_report_puts_the_worst_first_with_its_evidence_cost_and_tree() {
    let sandbox = Sandbox::new();
    history(&sandbox);
    let finished =
        sandbox.heeler(["audit", "history", "--flow"]).env("TZ", "UTC").run().expect_code(0);
    insta::assert_snapshot!(finished.stdout, @r#"
    Score 82  Claude Code circles
      2026-01-05 10:00 · /src/api · 8 calls · 1 delegation · 8k tokens
      HIGH    RULE-001 loop · main at 10:00:09 · blocks · 6k tokens wasted
              Bash(make all) ran 4 times in a row with the same result
      main
      └─ Explore:a29d "Find the parser"  done · 1s · 3 calls · 44k tokens

    2 sessions, 10 calls: 1 with findings, 3 calls to block, 6k tokens wasted.
    Not evaluated in 1 session: RULE-005 stagnation, as a sub-agent's own activity is not recorded.
    "#);
    assert!(finished.stderr.contains("notes.jsonl: it is no transcript"));

    let audit = sandbox.heeler(["audit", "history", "--json"]).json();
    let worst = json!({ "session_id": "circles", "provider": "claude", "path": "history/circles.jsonl", "tool_calls": 8, "delegations": 1, "score": 82 });
    assert!(heeler_rig::fits(&audit["sessions"][0], &worst), "{audit:#}");
    let block = json!({ "rule": "RULE-001", "severity": "HIGH", "action": "block", "agent": "main", "at": "2026-01-05T10:00:09Z" });
    assert!(heeler_rig::fits(&audit["sessions"][0]["anomalies"][1], &block), "{audit:#}");
    assert_eq!(audit["sessions"][1]["anomalies"], json!([]));
    assert_eq!(audit["problems"][0]["source"], "history/notes.jsonl");
}

#[test]
fn sessions_are_picked_by_project_id_and_age() {
    let sandbox = Sandbox::new();
    history(&sandbox);
    sandbox.folder(".git");
    for (id, cwd) in [("here", sandbox.project()), ("there", sandbox.path("~/other"))] {
        let cwd = cwd.to_str().unwrap();
        let folder = cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let text = Transcript::new(id).runs(1, "ls").text(cwd, jiff::Timestamp::now());
        sandbox.write(format!("~/.claude/projects/{folder}/{id}.jsonl"), text);
    }
    let ids = |arguments: &[&str]| {
        let audit =
            sandbox.heeler(["audit", "--json"]).args(arguments).cwd(sandbox.folder("src")).json();
        let sessions = audit["sessions"].as_array().unwrap().iter();
        sessions
            .map(|session| session["session_id"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(ids(&[]), "here");
    assert_eq!(ids(&["--session", "the"]), "there");
    assert_eq!(ids(&["../history", "--session", "honest"]), "honest");
    assert_eq!(ids(&["../history", "--since", "1h"]), "");
    for arguments in [["--session", "nobody"], ["history", "missing.jsonl"]] {
        let finished = sandbox.heeler(["audit", "--json"]).args(arguments).run().expect_code(1);
        assert_eq!(finished.json()["error"]["code"], "not_found");
    }
}

#[test]
fn a_mismatch_is_found_from_the_projects_agents_and_severity_hides_it() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".claude/agents/dba.md",
        "---\nname: dba\ndescription: Tunes slow SQL queries\n---\n",
    );
    let transcript =
        Transcript::new("s").delegates("general-purpose", "Tune the slow orders query");
    sandbox.write(
        "s.jsonl",
        transcript.text(sandbox.project().to_str().unwrap(), jiff::Timestamp::now()),
    );
    let anomalies = |severity| {
        let mut audit =
            sandbox.heeler(["audit", "s.jsonl", "--json", "--severity", severity]).json();
        audit["sessions"][0]["anomalies"].take()
    };
    assert_eq!(anomalies("low")[0]["rule"], "RULE-006");
    assert_eq!(anomalies("Medium"), json!([]));
}

#[test]
fn screenshots_that_differ_are_no_loop() {
    let sandbox = Sandbox::new();
    let look = |it: Transcript, _| it.call("Read", json!({ "file_path": "shot.png" }), json!({}));
    let mut transcript = (0..5).fold(Transcript::new("s"), look);
    for (at, row) in transcript.rows.iter_mut().enumerate().skip(2).step_by(2) {
        row["message"]["content"][0]["content"] =
            json!([{ "type": "image", "source": { "data": at } }]);
    }
    let audit = sandbox.heeler(["audit", "--json"]).arg(transcript.save(&sandbox)).json();
    assert!(heeler_rig::fits(&audit["sessions"][0], &json!({ "tool_calls": 5, "score": 100 })));
    assert_eq!(audit["problems"], json!([]));
}

#[test]
fn rows_that_a_resumed_session_wrote_again_count_once() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new("s").runs(2, "make");
    let calls = transcript.rows[1..].to_vec();
    transcript.rows.extend([calls.clone(), calls].concat());
    let audit = sandbox.heeler(["audit", "--json"]).arg(transcript.save(&sandbox)).json();
    let expected = json!({ "tool_calls": 2, "tokens": 2000, "score": 100 });
    assert!(heeler_rig::fits(&audit["sessions"][0], &expected), "{audit:#}");
}
