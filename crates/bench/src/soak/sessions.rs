//! Sessions that work, call the guard's hook, end and are replaced.

use std::collections::VecDeque;

use heeler_rig::Sandbox;
use serde_json::{Value, json};

use crate::fleet::{self, Member};
use crate::measure::time;
use crate::suites::write_rule;

pub(super) const COUNT: usize = 200;

pub(super) struct Sessions<'a> {
    sandbox: &'a Sandbox,
    /// It takes a turn in every round and never ends, so it shows what grows with a session's age.
    veteran: Member,
    /// The oldest first.
    others: VecDeque<Member>,
    pub(super) turns: usize,
    pub(super) ended: usize,
    pub(super) hooks: usize,
    pub(super) objections: usize,
}

impl<'a> Sessions<'a> {
    pub(super) fn start(sandbox: &'a Sandbox) -> Self {
        let mut others = VecDeque::from(fleet::start(sandbox, COUNT));
        (0..50).for_each(|number| write_rule(sandbox, number));
        let mut hook = Hook { sandbox, calls: 0, objections: 0 };
        for member in &others {
            hook.send(member, "SessionStart", json!({ "source": "startup" }));
        }
        let veteran = others.pop_back().expect("there are sessions");
        Self { sandbox, veteran, others, turns: 0, ended: 0, hooks: hook.calls, objections: 0 }
    }

    pub(super) fn veteran(&self) -> &str {
        &self.veteran.id
    }

    /// Two turns, and in every second round the oldest session gives way to a new one.
    pub(super) fn play(&mut self, round: usize) {
        let mut hook = Hook { sandbox: self.sandbox, calls: 0, objections: 0 };
        hook.turn(&self.veteran, round);
        hook.turn(&self.others[round * 7 % self.others.len()], round);
        self.turns += 2;
        if round.is_multiple_of(2) {
            let oldest = self.others.pop_front().expect("there are sessions");
            if round.is_multiple_of(10) {
                // A crash, with a delegation open and so with the guard's clock running.
                oldest.set_status("busy");
                hook.send(&oldest, "UserPromptSubmit", json!({ "prompt": "Review the change" }));
                let input = json!({ "subagent_type": "Explore", "prompt": "Find the callers" });
                let call =
                    json!({ "tool_name": "Agent", "tool_use_id": "last", "tool_input": input });
                hook.send(&oldest, "PreToolUse", call);
            } else {
                hook.send(&oldest, "SessionEnd", json!({ "reason": "prompt_input_exit" }));
                oldest.quit();
            }
            self.ended += 1;
            let newest = Member::start(self.sandbox, COUNT + self.ended);
            hook.send(&newest, "SessionStart", json!({ "source": "startup" }));
            self.others.push_back(newest);
        }
        self.hooks += hook.calls;
        self.objections += hook.objections;
    }
}

struct Hook<'a> {
    sandbox: &'a Sandbox,
    calls: usize,
    objections: usize,
}

impl Hook<'_> {
    /// Some turns meet a permission prompt, and a few go round in a loop.
    fn turn(&mut self, member: &Member, round: usize) {
        member.set_status("busy");
        self.send(member, "UserPromptSubmit", json!({ "prompt": format!("Mend case {round}") }));
        for step in 0..if round % 50 == 10 { 8 } else { 1 } {
            let mut call = json!({
                "tool_name": "Bash", "tool_use_id": format!("call-{round}-{step}"),
                "tool_input": { "command": format!("cargo test case_{round}") },
            });
            if self.send(member, "PreToolUse", call.clone()).contains(r#""deny""#) {
                break;
            }
            if round.is_multiple_of(5) {
                member.set_status("waiting");
            }
            call["error"] = format!("Exit code 101\ntest case_{round} ... FAILED").into();
            self.send(member, "PostToolUseFailure", call);
        }
        member.add_turns(member.transcript.metadata().expect("it exists").len() as usize + 1);
        self.send(member, "Stop", json!({ "last_assistant_message": "The test fails." }));
        member.set_status("idle");
    }

    fn send(&mut self, member: &Member, name: &str, mut event: Value) -> String {
        event["hook_event_name"] = name.into();
        event["session_id"] = member.id.as_str().into();
        event["cwd"] = member.cwd().into();
        event["transcript_path"] = json!(member.transcript);
        let hook =
            self.sandbox.heeler(["hook", "--guard"]).env("CLAUDE_PID", member.pid().to_string());
        let (_, answer) = time(hook, &event.to_string());
        self.calls += 1;
        self.objections += usize::from(!answer.is_empty());
        answer
    }
}
