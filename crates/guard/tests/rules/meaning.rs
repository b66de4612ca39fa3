//! Task drift (RULE-003) and agent mismatch (RULE-006), measured on model-labelled pairs.
//!
//! Run with `--nocapture` for the figures that docs/guard.md gives.

use heeler_guard::Agent;
use heeler_model::ToolOutcome::Succeeded;
use serde::Deserialize;

use crate::story::{NOTHING, Story};

#[derive(Deserialize)]
struct Pairs {
    agents: Vec<(String, String)>,
    delegations: Vec<Labelled>,
}

#[derive(Deserialize)]
struct Labelled {
    task: String,
    /// A fitting result. Each of the others is taken as unrelated to this task.
    result: String,
    /// The agent that fits. Each of the others is taken as a mismatch.
    agent: String,
}

fn pairs() -> Pairs {
    toml::from_str(include_str!("pairs.toml")).expect("the pairs are valid")
}

/// Prints and gives the share of `cases` in which the rule fired.
fn share(name: &str, cases: impl Iterator<Item = bool>) -> f64 {
    let cases: Vec<bool> = cases.collect();
    let fired = cases.iter().filter(|fired| **fired).count();
    #[expect(clippy::print_stdout)]
    {
        println!("{name}: {fired} of {}", cases.len());
    }
    fired as f64 / cases.len() as f64
}

#[test]
fn drift_tells_a_fitting_result_from_another_tasks() {
    let Pairs { delegations, .. } = pairs();
    let drifts = |task: &Labelled, answer: &Labelled| {
        let mut story = Story::new();
        story.ask("worker", &task.task, Succeeded, &answer.result);
        story.found() == ["RULE-003 alert"]
    };
    let others = delegations.iter().flat_map(|task| {
        delegations.iter().filter(|other| other.task != task.task).map(move |other| (task, other))
    });
    let false_alarms = share("drift, fitting", delegations.iter().map(|own| drifts(own, own)));
    let caught = share("drift, unrelated", others.map(|(task, other)| drifts(task, other)));
    assert!(false_alarms <= 0.1 && caught >= 0.9);
}

#[test]
fn a_short_result_is_not_drift() {
    let mut story = Story::new();
    story.ask(
        "worker",
        &pairs().delegations[0].task,
        Succeeded,
        "Done. All tests pass, no issues found.",
    );
    assert_eq!(story.found(), NOTHING);
}

#[test]
fn mismatch_tells_the_fitting_agent_from_the_others() {
    let Pairs { agents, delegations } = pairs();
    let roster: Vec<Agent> = agents.iter().map(|(name, about)| Agent::new(name, about)).collect();
    let mismatches = |task: &Labelled, agent: &str| {
        let mut story = Story::new();
        story.agents.clone_from(&roster);
        story.delegate(agent, &task.task);
        story.found() == ["RULE-006 log"]
    };
    let others = delegations.iter().flat_map(|task| {
        agents.iter().filter(|(name, _)| *name != task.agent).map(move |(name, _)| (task, name))
    });
    let false_alarms =
        share("mismatch, fitting", delegations.iter().map(|own| mismatches(own, &own.agent)));
    let caught = share("mismatch, wrong", others.map(|(task, agent)| mismatches(task, agent)));
    assert!(false_alarms <= 0.1 && caught >= 0.4);
    assert!(!delegations.iter().any(|task| mismatches(task, "Explore")), "it has no description");
}
