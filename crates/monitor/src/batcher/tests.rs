use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

struct Played {
    /// Each batch, with its time in milliseconds.
    batches: Vec<(u64, Batch)>,
    dropped: u64,
    flooded: bool,
}

impl Played {
    fn lines(&self) -> Vec<&str> {
        self.batches.iter().flat_map(|(_, batch)| &batch.lines).map(String::as_str).collect()
    }

    fn times(&self) -> Vec<u64> {
        self.batches.iter().map(|(at, _)| *at).collect()
    }
}

/// Pushes each line at its millisecond on a fake clock, and then lets every deadline pass.
fn play(on_flood: OnFlood, script: &[(u64, String)]) -> Played {
    let start = Instant::now();
    let mut batcher = Batcher::new(on_flood);
    let mut batches = Vec::new();
    let mut now = start;
    for step in script.iter().map(Some).chain([None]) {
        let at = step.map(|(millis, _)| start + Duration::from_millis(*millis));
        while let Some(due) = batcher.next_deadline().filter(|due| at.is_none_or(|at| *due <= at)) {
            now = now.max(due);
            batches.push(((now - start).as_millis() as u64, batcher.take(now).unwrap()));
        }
        if let Some((at, (_, text))) = at.zip(step) {
            now = at;
            batcher.push(text, now);
        }
    }
    assert_eq!(batcher.take_last(now), None);
    Played { batches, dropped: batcher.dropped(), flooded: batcher.flooded_at().is_some() }
}

fn numbered(times: impl IntoIterator<Item = u64>) -> Vec<(u64, String)> {
    times.into_iter().enumerate().map(|(number, at)| (at, number.to_string())).collect()
}

fn times_from(gaps: &[u64]) -> Vec<u64> {
    (1..=gaps.len()).map(|count| gaps[..count].iter().sum()).collect()
}

fn unfold(line: &str) -> Vec<&str> {
    let Some((text, count)) = line.split_once(" [repeated ") else { return vec![line] };
    vec![text; count.split(' ').next().unwrap().parse().unwrap()]
}

#[test]
fn a_batch_closes_after_quiet_or_after_its_longest_time() {
    assert_eq!(play(OnFlood::Stop, &numbered([0, 100, 1000])).times(), [20, 220, 1020]);
    assert_eq!(play(OnFlood::Stop, &numbered((0..20).map(|n| n * 15))).times(), [200, 400]);
}

#[test]
fn a_poll_that_says_pending_a_hundred_times_is_folded() {
    let poll = |step: u64| {
        let word = |round| if round < 100 { "pending" } else { "done" };
        let script: Vec<_> = (0..=100).map(|round| (round * step, word(round).into())).collect();
        play(OnFlood::Stop, &script)
    };
    assert_eq!(poll(0).lines(), ["pending [repeated 100 times]", "done"]);
    assert_eq!(poll(30).lines(), ["pending", "pending [repeated 99 more times]", "done"]);
    assert_eq!(poll(3000).times(), [20, 5020, 20_020, 65_020, 200_020, 300_020]);
}

#[test]
fn a_line_that_comes_again_much_later_is_not_held() {
    let played = play(OnFlood::Stop, &[(0, "ERROR".into()), (60_000, "ERROR".into())]);
    assert_eq!(played.times(), [20, 60_000]);
}

#[test]
fn a_batch_that_found_no_room_is_counted_in_the_next() {
    let (mut batcher, now) = (Batcher::new(OnFlood::Stop), Instant::now());
    batcher.push("lost", now);
    let (_, lost) = batcher.take_last(now).unwrap();
    batcher.count_as_dropped(&lost);
    batcher.push("kept", now);
    let kept = Batch { lines: vec!["kept".into()], dropped: 1 };
    assert_eq!(batcher.take_last(now), Some((now + GAP, kept)));
}

fn gaps() -> impl Strategy<Value = Vec<u64>> {
    prop::collection::vec(prop_oneof![60 => 0..12u64, 4 => 12..250u64, 1 => 250..9000u64], 1..400)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn batches_are_apart_and_no_line_waits_long(gaps in gaps()) {
        let times = times_from(&gaps);
        let played = play(OnFlood::Drop, &numbered(times.clone()));
        prop_assert!(played.times().windows(2).all(|pair| pair[1] - pair[0] >= 200));
        for (at, batch) in &played.batches {
            for line in &batch.lines {
                prop_assert!(at - times[line.parse::<usize>().unwrap()] <= 200);
            }
        }
    }

    #[test]
    fn a_flood_is_exactly_101_lines_in_a_second_and_keeps_what_came_first(gaps in gaps()) {
        let times = times_from(&gaps);
        let script = numbered(times.clone());
        let excess = (100..times.len()).find(|index| times[*index] - times[index - 100] < 1000);
        let kept = excess.unwrap_or(times.len());
        let played = play(OnFlood::Stop, &script);
        prop_assert_eq!(played.flooded, excess.is_some());
        prop_assert!(played.lines().into_iter().eq(script[..kept].iter().map(|(_, text)| text)));
        prop_assert_eq!(played.dropped as usize, times.len() - kept);
    }

    #[test]
    fn dropping_holds_the_rate_and_counts_the_rest(gaps in gaps()) {
        let times = times_from(&gaps);
        let played = play(OnFlood::Drop, &numbered(times.clone()));
        let kept: Vec<usize> = played.lines().iter().map(|line| line.parse().unwrap()).collect();
        prop_assert!(!played.flooded && kept.is_sorted_by(|a, b| a < b));
        prop_assert!(kept.windows(101).all(|run| times[run[100]] - times[run[0]] >= 1000));
        prop_assert_eq!(kept.len() + played.dropped as usize, times.len());
    }

    #[test]
    fn folding_loses_nothing(steps in prop::collection::vec((0..4000u64, "a|a|a|b"), 1..100)) {
        let (gaps, texts): (Vec<u64>, Vec<String>) = steps.into_iter().unzip();
        let script: Vec<_> = times_from(&gaps).into_iter().zip(texts.clone()).collect();
        let played = play(OnFlood::Stop, &script);
        prop_assert_eq!(played.lines().into_iter().flat_map(unfold).collect::<Vec<_>>(), texts);
    }
}
