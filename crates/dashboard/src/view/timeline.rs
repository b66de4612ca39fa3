//! The bar of the last hour, and its totals.

use heeler_model::phrases;
use jiff::Timestamp;
use ratatui::text::{Line, Span};

use super::theme::{self, BOLD, DIM};
use crate::state::{Phase, Timeline};

const LEGEND: [(Phase, &str); 5] = [
    (Phase::Waiting, "waited on you"),
    (Phase::Working, "worked"),
    (Phase::InCall, "tool or prompt"),
    (Phase::Idle, "idle"),
    (Phase::Unknown, "unknown"),
];

pub(super) fn lines(timeline: &Timeline, columns: usize, now: Timestamp) -> Vec<Line<'static>> {
    let (start, end) = (format!("{:#} ago ", timeline.window(now)), " now");
    let cells = timeline.cells(now, columns.saturating_sub(start.len() + end.len()));
    let runs = cells.chunk_by(PartialEq::eq).map(|run| {
        let (symbol, style) = theme::phase(run[0]);
        Span::styled(symbol.repeat(run.len()), style)
    });
    let bar = [Span::styled(start, DIM)].into_iter().chain(runs).chain([Span::styled(end, DIM)]);
    let mut lines = vec![bar.collect(), Line::default()];
    for (phase, words) in LEGEND {
        let total = timeline.total(phase, now).unsigned_abs();
        if total.as_secs() == 0 && phase != Phase::Waiting {
            continue;
        }
        let (symbol, style) = theme::phase(phase);
        let words = format!(" {words} {}", phrases::brief(total));
        let entry = Line::from(vec![
            Span::styled(symbol, style),
            Span::styled(words, if phase == Phase::Waiting { BOLD } else { DIM }),
            Span::raw("  "),
        ]);
        match lines.last_mut() {
            Some(line) if line.width() + entry.width() <= columns + 2 => line.spans.extend(entry),
            _ => lines.push(entry),
        }
    }
    lines
}
