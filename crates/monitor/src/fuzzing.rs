//! The pure stages, on bytes in memory.

use std::time::Instant;

use crate::pattern::Pattern;
use crate::screen::{Line, Screen};

/// The lines that come of `output`, when it arrives in pieces of seven bytes.
pub fn lines(output: &[u8]) -> Vec<String> {
    let (mut screen, now, mut lines) = (Screen::default(), Instant::now(), Vec::new());
    let mut keep = |line: Line<'_>| lines.push(line.text.to_owned());
    for (index, piece) in output.chunks(7).enumerate() {
        screen.feed(piece, now, &mut keep);
        if index % 16 == 15 {
            screen.settle(now, &mut keep);
        }
    }
    screen.finish(&mut keep);
    lines
}

pub fn matches(pattern: &str, line: &str) -> Option<bool> {
    Pattern::new(pattern).ok()?.is_match(line)
}
