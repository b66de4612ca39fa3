//! Loops of tasks (RULE-001), depth (002), cascades (004), escalation (008) and bloat (009).

use heeler_guard::Rule;
use heeler_model::PromptOrigin;
use heeler_model::ToolOutcome::{Cancelled, Failed, Refused, Succeeded};
use serde_json::json;

use crate::story::{NOTHING, Story};

const TASK: &str = "Find out why the upload test in tests/upload.rs hangs on a slow network, and \
    name the lock that it waits for and the thread that holds it.";

#[test]
fn the_same_task_is_refused_the_third_time() {
    let mut story = Story::new();
    assert!(story.ask("Explore", TASK, Succeeded, "Done."));
    assert!(story.ask("Explore", &format!("Try again. {TASK}"), Succeeded, "Done."));
    assert!(story.advice()[0].contains("Once more will be refused"));
    assert!(story.ask("Plan", TASK, Succeeded, "Done."), "another type may do better");
    assert!(!story.ask("Explore", &TASK.replace("Find out", "Please check"), Succeeded, "Done."));
    assert_eq!(story.found(), ["RULE-001 block"]);
    story.prompt(PromptOrigin::Person);
    assert!(story.ask("Explore", TASK, Succeeded, "Done."));
}

#[test]
fn a_task_with_another_operand_or_after_an_edit_is_new_work() {
    let mut story = Story::new();
    for network in ["slow", "lossy", "metered", "satellite"] {
        assert!(story.ask("Explore", &TASK.replace("slow", network), Succeeded, "Done."));
    }
    for file in 0..40 {
        assert!(
            story.delegate("Explore", &TASK.replace("upload.rs", &format!("{file}.rs"))).is_some()
        );
    }
    for _ in 0..5 {
        story.edit();
        assert!(story.ask("reviewer", "Review the changes on this branch", Succeeded, "Done."));
    }
    assert_eq!(story.found(), NOTHING);
}

#[test]
fn a_child_that_passes_nearly_the_same_prompt_on_is_stopped_at_once() {
    let mut story = Story::new();
    let child = story.delegate("general-purpose", TASK).unwrap();
    assert_eq!(story.by(&child).delegate("general-purpose", &format!("Please: {TASK}")), None);
    assert!(story.delegate("general-purpose", "List the locks in src/").is_some());
    assert_eq!(story.found(), ["RULE-001 block"]);
}

#[test]
fn routing_to_a_specialist_is_allowed_once() {
    let mut story = Story::new();
    let router = story.delegate("router", TASK).unwrap();
    let specialist = story.by(&router).delegate("debugger", TASK).unwrap();
    assert_eq!(story.by(&specialist).delegate("helper", TASK), None);
    assert_eq!(story.found(), ["RULE-001 alert", "RULE-001 block"]);
}

#[test]
fn a_fan_out_of_one_task_is_warned_at_8_and_refused_at_16() {
    let mut story = Story::new();
    let steps: Vec<_> = (0..30).map(|_| (story.delegate("Explore", TASK), story.found())).collect();
    assert_eq!(steps.iter().position(|(_, found)| !found.is_empty()), Some(7));
    assert_eq!(steps.iter().filter(|(child, _)| child.is_some()).count(), 15);
    assert_eq!(story.found(), ["RULE-001 alert", "RULE-001 block"]);
}

#[test]
fn one_call_that_fans_out_into_dozens_of_agents_is_a_finding() {
    let mut story = Story::new();
    story.start("Workflow", json!({ "script": "…" }));
    for child in 0..36 {
        story.by(&format!("w{child}")).prompt(PromptOrigin::Parent);
    }
    assert_eq!(story.found(), ["RULE-001 alert"]);
}

#[test]
fn the_fourth_level_is_refused() {
    let mut story = Story::new();
    for level in 1..=3 {
        let child = story.delegate("worker", &format!("Do part {level}")).unwrap();
        story.by(&child);
    }
    assert_eq!(story.found(), NOTHING);
    assert_eq!(story.delegate("worker", "Do part 4"), None);
    assert!(story.run("ls", ""));
    assert_eq!((story.found(), story.guard.score()), (vec!["RULE-002 block".into()], 85));
}

#[test]
fn failing_delegations_are_warned_at_two_and_refused_after_three() {
    let mut story = Story::new();
    story.ask("a", "task 1", Failed, "");
    assert_eq!(story.found(), NOTHING);
    story.ask("b", "task 2", Succeeded, "API Error: 500");
    assert_eq!(story.found(), ["RULE-004 alert"]);
    assert!(story.ask("c", "task 3", Failed, ""));
    assert!(!story.ask("d", "task 4", Succeeded, "Done."));
    assert!(story.run("make", ""), "its own tools still work");
    assert_eq!(story.found(), ["RULE-004 alert", "RULE-004 block"]);
    assert_eq!(story.guard.score(), 85);
}

#[test]
fn three_scattered_failures_warn_and_each_recovery_earns_points() {
    let mut story = Story::new();
    for (at, outcome) in
        [Failed, Succeeded, Refused, Cancelled, Failed, Succeeded].iter().enumerate()
    {
        story.ask("a", &format!("task {at}"), *outcome, "Done.");
    }
    assert_eq!(story.found(), NOTHING);
    story.ask("a", "task 7", Failed, "");
    assert_eq!((story.found(), story.guard.score()), (vec!["RULE-004 alert".into()], 85));
    assert!(story.ask("a", "task 8", Succeeded, "Done."));
    assert_eq!(story.guard.score(), 85 + 5 + 2);
}

#[test]
fn an_agent_type_that_only_hands_tasks_back_or_on_is_refused() {
    let mut story = Story::new();
    story.ask("dba", "task 1", Succeeded, "That is outside my expertise.");
    let child = story.delegate("dba", "task 2").unwrap();
    story.by(&child).ask("worker", "part 9", Succeeded, "Done.");
    story.by("").hand_back(&child, Succeeded, "Done.", 1000);
    assert_eq!(story.found(), NOTHING);
    story.ask("dba", "task 3", Succeeded, "I can’t do this, please ask someone else.");
    assert!(!story.ask("dba", "task 4", Succeeded, "Done."));
    assert!(story.ask("worker", "task 4", Succeeded, "Done."));
    assert_eq!(story.found(), ["RULE-008 alert", "RULE-008 block"]);
}

#[test]
fn answering_from_knowledge_giving_up_after_work_and_splitting_are_work() {
    let mut story = Story::new();
    for at in 0..6 {
        story.ask("writer", &format!("title {at}"), Succeeded, "A Tale of Two Locks");
        let child = story.delegate("fixer", &format!("bug {at}")).unwrap();
        story.by(&child).run("make", "");
        story.by("").hand_back(&child, Succeeded, "I could not fix it.", 1000);
        let child = story.delegate("lead", &format!("epic {at}")).unwrap();
        story.by(&child).ask("worker", "part 1", Succeeded, "Done.");
        story.ask("worker", "part 2", Succeeded, "Done.");
        story.by("").hand_back(&child, Succeeded, "Done.", 1000);
    }
    assert_eq!(story.found(), NOTHING);
}

#[test]
fn bloat_is_over_three_times_the_median_of_the_same_type() {
    let mut story = Story::new();
    let uses = [("a", 10), ("a", 90), ("a", 20), ("b", 900), ("a", 60), ("a", 121)];
    for (at, (agent_type, tokens)) in uses.into_iter().enumerate() {
        assert_eq!(story.found(), NOTHING);
        let child = story.delegate(agent_type, &format!("task {at}")).unwrap();
        story.hand_back(&child, Succeeded, "Done.", tokens);
    }
    assert_eq!((story.found(), story.advice()), (vec!["RULE-009 log".into()], vec![]));
    assert_eq!(story.guard.score(), 98);
}

#[test]
fn an_encrypted_task_is_not_evaluated() {
    let mut story = Story::new();
    let input = json!({ "task_name": "scan", "message": "gAAAA" });
    let call = story.start("collaborationspawn_agent", input).unwrap();
    story.hand_back(&call, Succeeded, "Bananas, flour, sugar, butter, eggs and walnuts.", 1000);
    let rules: Vec<Rule> = story.guard.not_evaluated().iter().map(|gap| gap.rule).collect();
    assert_eq!(rules, [Rule::Loop, Rule::TaskDrift, Rule::EscalationAbuse]);
    assert_eq!(story.found(), NOTHING);
}
