//! What holds for any stream, however a host garbles it.

use heeler_guard::Guard;
use heeler_model::ToolOutcome::{Failed, Refused, Succeeded};
use heeler_model::{PromptOrigin, TurnOutcome};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::story::Story;

fn act(story: &mut Story, (action, which): (u8, u8)) {
    let id = format!("c{which}");
    let outcome = [Succeeded, Failed, Refused][usize::from(which % 3)];
    match action {
        0 => drop(story.by(if which < 8 { "" } else { &id })),
        1 => drop(story.run(&format!("make {}", which % 2), "same")),
        2 => drop(story.fail("make")),
        3 => drop(story.delegate("worker", &format!("Do part {}", which % 2))),
        4 => story.hand_back(&id, outcome, "I cannot.", u64::MAX >> which),
        5 => story.end(&id, outcome, ""),
        6 => drop(story.wait(i64::from(which) * 200 - 400)),
        7 => story.prompt([PromptOrigin::Person, PromptOrigin::Parent][usize::from(which % 2)]),
        8 => story.end_turn([TurnOutcome::Completed, TurnOutcome::Error][usize::from(which % 2)]),
        _ => drop(story.start("Read", json!({ "file_path": which }))),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..Default::default() })]
    /// A hook stores the state after each event, and an audit never does.
    #[test]
    fn storing_the_state_changes_nothing(steps in prop::collection::vec((0u8..10, 0u8..20), 0..80)) {
        let (mut kept, mut stored) = (Story::new(), Story::new());
        for step in steps {
            act(&mut kept, step);
            act(&mut stored, step);
            stored.guard = serde_json::from_str::<Guard>(&json!(stored.guard).to_string()).unwrap();
        }
        prop_assert_eq!(kept.notes, stored.notes);
    }
}

#[test]
fn the_state_does_not_grow_with_the_session() {
    let mut story = Story::new();
    let mut size_after = |steps: std::ops::Range<u32>| {
        for at in steps {
            story.by("").run(&format!("make {at}"), "ok");
            story.start("Read", json!({ "file_path": at }));
            let child = story.delegate(&format!("type {at}"), &format!("Do part {at}")).unwrap();
            story.by(&child).fail("make");
            if at % 2 == 0 {
                story.by("").hand_back(&child, Succeeded, "Done.", 1000);
            }
        }
        json!(story.guard).to_string().len()
    };
    let (early, late) = (size_after(0..700), size_after(700..1400));
    assert!(late < early + early / 20, "{early} bytes grew to {late}");
}
