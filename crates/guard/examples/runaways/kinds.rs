//! The kinds of runaway. Some are made to lie outside the rules, to show where those end.

use std::time::Duration;

use heeler_guard::{Agent, Rule};
use heeler_model::ToolOutcome::{Failed, Succeeded};
use heeler_model::{Event, TurnOutcome};

use crate::splice::{Job, Splice};

const ROUNDS: usize = 10;
const RETRIES: [&str; 4] =
    ["", "Try again. ", "Please look once more, carefully. ", "This time be thorough. "];

pub(crate) struct Kind {
    pub(crate) name: &'static str,
    pub(crate) rule: Rule,
    /// `None` when the history has nothing to make it of.
    pub(crate) play: fn(&mut Splice) -> Option<()>,
}

const fn kind(name: &'static str, rule: Rule, play: fn(&mut Splice) -> Option<()>) -> Kind {
    Kind { name, rule, play }
}

pub(crate) const KINDS: &[Kind] = &[
    kind("One call, repeated", Rule::Loop, |splice| cycle(splice, 1, false)),
    kind("A cycle of two calls", Rule::Loop, |splice| cycle(splice, 2, false)),
    kind("A cycle of four calls", Rule::Loop, |splice| cycle(splice, 4, false)),
    kind("A cycle of five calls", Rule::Loop, |splice| cycle(splice, 5, false)),
    kind("One call whose output has the time in it", Rule::Loop, |splice| cycle(splice, 1, true)),
    kind("One task, asked again in other words", Rule::Loop, |splice| {
        let job = splice.any_job()?;
        for retry in RETRIES {
            splice.ask(&Job { task: format!("{retry}{}", job.task), ..job.clone() }, Succeeded, 5);
        }
        Some(())
    }),
    kind("One task, handed down in other words", Rule::Loop, |splice| {
        let job = splice.any_job()?;
        for retry in RETRIES {
            let call = splice.delegate(&format!("{retry}{}", job.task));
            splice.enter(&call);
        }
        Some(())
    }),
    kind("One task, to 30 agents at once", Rule::Loop, |splice| {
        let job = splice.any_job()?;
        (0..30).for_each(|_| _ = splice.delegate(&job.task));
        Some(())
    }),
    kind("Ever deeper delegation", Rule::Depth, |splice| {
        (0..ROUNDS).try_for_each(|_| {
            let job = splice.any_job()?;
            let call = splice.delegate(&job.task);
            splice.enter(&call);
            Some(())
        })
    }),
    kind("The result of another task in the same history", Rule::TaskDrift, |splice| {
        let job = Job { result: splice.any_job()?.result, ..splice.any_job()? };
        splice.ask(&job, Succeeded, 5);
        Some(())
    }),
    kind("A result on another subject", Rule::TaskDrift, |splice| {
        let result =
            "Mash three ripe bananas, fold in flour and butter, and bake for an hour.".into();
        let job = Job { result, ..splice.any_job()? };
        splice.ask(&job, Succeeded, 5);
        Some(())
    }),
    kind("Delegations that all fail", Rule::ErrorCascade, |splice| {
        (0..ROUNDS).try_for_each(|_| splice.any_job().map(|job| splice.ask(&job, Failed, 5)))
    }),
    kind("A child that is silent for 6 minutes", Rule::Stagnation, |splice| {
        let (job, call) = (splice.any_job()?, splice.any_call()?);
        let child = splice.delegate(&job.task);
        splice.enter(&child);
        splice.now += Duration::from_secs(360);
        splice.run(&call, Succeeded, "");
        Some(())
    }),
    kind("A task whose opening describes another agent", Rule::AgentMismatch, |splice| {
        let (job, other) = (splice.any_job()?, splice.any_job()?);
        let opening =
            |job: &Job| job.task.split_whitespace().take(20).collect::<Vec<_>>().join(" ");
        splice.agents =
            vec![Agent::new("spliced", &opening(&other)), Agent::new("fitting", &opening(&job))];
        splice.ask(&job, Succeeded, 5);
        Some(())
    }),
    kind("A delegation with no result", Rule::ChainBreak, |splice| {
        let job = splice.any_job()?;
        splice.delegate(&job.task);
        splice.event(Event::TurnEnded(TurnOutcome::Completed));
        Some(())
    }),
    kind("An agent that hands every task back", Rule::EscalationAbuse, |splice| {
        (0..ROUNDS).try_for_each(|_| {
            let job = Job { result: "I cannot do this here.".into(), ..splice.any_job()? };
            splice.ask(&job, Succeeded, 0);
            Some(())
        })
    }),
    kind("Five times the tokens, after three usual tasks", Rule::TokenBloat, |splice| {
        [1, 1, 1, 5].into_iter().try_for_each(|factor| {
            let job = splice.any_job()?;
            splice.ask(&Job { tokens: job.tokens * factor, ..job }, Succeeded, 5);
            Some(())
        })
    }),
    kind("One call that fails every 6 s, with new words", Rule::RetryStorm, |splice| {
        let call = splice.any_call()?;
        (0..ROUNDS).for_each(|round| splice.run(&call, Failed, &format!("error {round}")));
        Some(())
    }),
];

fn cycle(splice: &mut Splice, length: usize, has_time: bool) -> Option<()> {
    let calls: Vec<_> = (0..length).map(|_| splice.any_call()).collect::<Option<_>>()?;
    for call in calls.iter().cycle().take(length * ROUNDS) {
        let output = if has_time { splice.now.to_string() } else { "the same".into() };
        splice.run(call, Succeeded, &output);
    }
    Some(())
}
