//! Spaces out the wakes of one job, so that a chatty log cannot spend a budget overnight.

use std::time::{Duration, Instant};

const FREE_WAKES: u32 = 30;
/// One wake is forgiven in this time, which is thus the pace of a job that never quietens.
const FORGIVEN_EVERY: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub(crate) struct Backoff {
    wakes: u32,
    forgiven_until: Instant,
    next: Instant,
}

impl Backoff {
    pub(crate) fn new(now: Instant) -> Self {
        Self { wakes: 0, forgiven_until: now, next: now }
    }

    /// The earliest time of the next wake.
    pub(crate) fn next(&self) -> Instant {
        self.next
    }

    /// The pause that follows the latest wake.
    pub(crate) fn gap(&self) -> Duration {
        let gap = self.wakes.checked_sub(FREE_WAKES).map_or(0, |over| 2_u64.saturating_pow(over));
        Duration::from_secs(gap).min(FORGIVEN_EVERY)
    }

    /// Counts a wake.
    pub(crate) fn charge(&mut self, now: Instant) {
        while self.wakes > 0 && self.forgiven_until + FORGIVEN_EVERY <= now {
            self.wakes -= 1;
            self.forgiven_until += FORGIVEN_EVERY;
        }
        if self.wakes == 0 {
            self.forgiven_until = now;
        }
        self.wakes += 1;
        self.next = now + self.gap();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wakes_within(backoff: &mut Backoff, start: Instant, seconds: u64) -> u32 {
        let mut wakes = 0;
        while backoff.next().max(start) <= start + Duration::from_secs(seconds) {
            backoff.charge(backoff.next().max(start));
            wakes += 1;
        }
        wakes
    }

    #[test]
    fn a_job_that_never_quietens_stays_within_the_documented_limit() {
        let start = Instant::now();
        assert_eq!(wakes_within(&mut Backoff::new(start), start, 0), 30);
        assert!((80..=90).contains(&wakes_within(&mut Backoff::new(start), start, 8 * 3600)));
    }

    #[test]
    fn quiet_restores_the_free_wakes_and_no_more() {
        let start = Instant::now();
        let mut backoff = Backoff::new(start);
        wakes_within(&mut backoff, start, 3600);
        assert_eq!(wakes_within(&mut backoff, start + Duration::from_secs(86_400), 0), 30);
    }
}
