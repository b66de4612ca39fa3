//! Draws the state, and changes none of it.

mod bars;
mod detail;
mod list;
mod popup;
#[cfg(test)]
mod tests;
mod text;
mod theme;
mod timeline;

use heeler_model::phrases;
use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span, Text};
pub(crate) use theme::remove_colours;
use theme::{BOLD, DIM, PLAIN};

use crate::state::{Dashboard, Mode, Viewport};

/// From this width on, the detail is beside the list and not below it.
const SIDE_BY_SIDE_COLUMNS: u16 = 190;
/// With fewer lines than this, the list has them all.
const TWO_PANES_LINES: u16 = 17;

pub(crate) fn draw(frame: &mut Frame, board: &Dashboard, now: Timestamp) -> Viewport {
    let columns = frame.area().width.into();
    let warning = bars::warning(board, columns);
    let [header, body, warning_line, footer] = frame.area().layout(&Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(warning.is_some().into()),
        Constraint::Length(1),
    ]));
    frame.render_widget(bars::header(board, columns), header);
    frame.render_widget(warning, warning_line);

    let mut viewport = board.viewport;
    match board.selected() {
        None => draw_empty(frame, body, board),
        Some(row) if board.mode == Mode::Detail => {
            viewport.max_scroll =
                detail::draw(frame, body, row, &board.home, Some(board.scroll), now);
            viewport.page = body.height.saturating_sub(3).into();
        }
        Some(row) => {
            let [list, detail] = split(body, board.rows().len());
            viewport = list::draw(frame, list, board, now);
            if !detail.is_empty() {
                detail::draw(frame, detail, row, &board.home, None, now);
            }
        }
    }
    viewport.max_scroll = popup::draw(frame, body, board).unwrap_or(viewport.max_scroll);
    frame.render_widget(bars::footer(board, viewport, columns, now), footer);
    viewport
}

fn split(body: Rect, rows: usize) -> [Rect; 2] {
    if body.width >= SIDE_BY_SIDE_COLUMNS {
        return body.layout(&Layout::horizontal([Constraint::Fill(5), Constraint::Fill(3)]));
    }
    let rows = u16::try_from(rows).unwrap_or(u16::MAX);
    let wanted = match body.width >= list::TABLE_COLUMNS {
        true => rows.saturating_add(list::TABLE_MARGIN),
        false => rows.saturating_mul(2),
    };
    let height = match body.height {
        ..TWO_PANES_LINES => 0,
        all => all.saturating_sub(wanted).clamp(all / 5 + 5, (all - all / 3).min(all / 5 + 17)),
    };
    body.layout(&Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]))
}

fn draw_empty(frame: &mut Frame, area: Rect, board: &Dashboard) {
    let columns = usize::from(area.width).saturating_sub(2);
    let mut lines = Vec::new();
    if !board.has_looked {
        lines.push(Line::styled("Looking for agents…", DIM));
    } else if board.rows().len() > 0 {
        lines.push(Line::styled("No session matches the filter.", BOLD));
    } else {
        lines.extend([Line::styled("No agents are running.", BOLD), Line::default()]);
        lines.extend(text::wrapped("heeler looked for live sessions in:", PLAIN, columns));
        for folder in &board.folders {
            let spans = [
                Span::styled(format!("{:<13}", folder.provider.title()), DIM),
                phrases::short_path(&folder.path, &board.home).into(),
                Span::styled(if folder.exists { "" } else { " (no such folder)" }, DIM),
            ];
            lines.push(text::fitted(spans, columns));
        }
        lines.push(Line::default());
        lines.extend(text::wrapped("Start one in any terminal, and it shows here.", DIM, columns));
    }
    let text = Text::from(lines);
    let length = |length: usize| Constraint::Length(length.try_into().unwrap_or(u16::MAX));
    frame.render_widget(&text, area.centered(length(text.width()), length(text.height())));
}
