//! Spaces out all the messages to one conversation. Claude Code takes about 30 from one sender at
//! once and then about one in 2 s, and drops the rest.

use std::time::{Duration, Instant};

const BURST: u32 = 20;
const GAP: Duration = Duration::from_secs(3);

#[derive(Debug, Default)]
pub(crate) struct Pace {
    /// When the messages so far would have ended, had each waited its gap.
    paid_until: Option<Instant>,
}

impl Pace {
    pub(crate) fn delay(&self, now: Instant) -> Duration {
        let debt = self.paid_until.map(|until| until.saturating_duration_since(now));
        debt.unwrap_or_default().saturating_sub(GAP * (BURST - 1))
    }

    pub(crate) fn count(&mut self, now: Instant) {
        self.paid_until = Some(self.paid_until.unwrap_or(now).max(now) + GAP);
    }
}

#[test]
fn a_burst_is_free_and_the_rest_keep_their_gap() {
    let (mut pace, start) = (Pace::default(), Instant::now());
    let mut send_all = |from: Instant, count: u32| {
        let send = |now: Instant, _| {
            let now = now + pace.delay(now);
            pace.count(now);
            now
        };
        (0..count).fold(from, send) - from
    };
    assert_eq!(send_all(start, BURST + 5), GAP * 5);
    assert_eq!(send_all(start + Duration::from_secs(3600), BURST + 1), GAP);
}
