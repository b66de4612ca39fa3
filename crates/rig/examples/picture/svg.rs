//! A terminal's screen as SVG. Lines and blocks are shapes, so that they join up in any font.

use std::fmt::Write;

use vt100::{Cell, Color};

const WIDTH: f64 = 9.0;
const HEIGHT: f64 = 20.0;
const MARGIN: f64 = 14.0;
const FONTS: &str = "ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace";

pub(crate) struct Palette {
    background: u32,
    foreground: u32,
    ansi: [u32; 8],
}

pub(crate) const DARK: Palette = Palette {
    background: 0x15181e,
    foreground: 0xdde2ea,
    ansi: [0x15181e, 0xf2777a, 0x7ccf7c, 0xe6c060, 0x6ca6f0, 0xc49bec, 0x5cc4d4, 0xdde2ea],
};

pub(crate) const LIGHT: Palette = Palette {
    background: 0xffffff,
    foreground: 0x20242a,
    ansi: [0x20242a, 0xc62828, 0x1d7a35, 0x946800, 0x1760c8, 0x8246c8, 0x0f7b8a, 0x6e7781],
};

impl Palette {
    fn colour(&self, colour: Color, default: u32) -> String {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        let rgb = |red, green, blue| u32::from_be_bytes([0, red, green, blue]);
        let value = match colour {
            Color::Idx(index @ ..16) => self.ansi[usize::from(index % 8)],
            Color::Idx(index @ 16..232) => {
                let cube = index - 16;
                rgb(level(cube / 36), level(cube / 6 % 6), level(cube % 6))
            }
            Color::Idx(grey) => 0x010101 * u32::from(8 + 10 * (grey - 232)),
            Color::Rgb(red, green, blue) => rgb(red, green, blue),
            Color::Default => default,
        };
        format!("#{value:06x}")
    }
}

/// `screen` is lines of text with colour codes, as `tmux capture-pane -e` prints them.
pub(crate) fn draw(screen: &str, columns: u16, lines: u16, palette: &Palette) -> String {
    let size = |cells: u16| cells.try_into().expect("a screen has cells");
    let mut terminal = vt100::Parser::new(size(lines), size(columns), 0);
    terminal.process(screen.trim_end_matches('\n').replace('\n', "\r\n").as_bytes());
    let width = f64::from(columns) * WIDTH + 2.0 * MARGIN;
    let height = f64::from(lines) * HEIGHT + 2.0 * MARGIN;
    let background = palette.colour(Color::Default, palette.background);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"{FONTS}\" font-size=\"15\">\n\
         <title>heeler's dashboard</title>\n\
         <rect width=\"100%\" height=\"100%\" rx=\"10\" fill=\"{background}\"/>\n"
    );
    for line in 0..lines {
        let cell = |column| Some((column, terminal.screen().cell(line, column)?));
        let cells: Vec<(u16, &Cell)> = (0..columns).filter_map(cell).collect();
        let y = MARGIN + f64::from(line) * HEIGHT;
        let place =
            |run: &[(u16, &Cell)]| (MARGIN + f64::from(run[0].0) * WIDTH, run.len() as f64 * WIDTH);
        for run in cells.chunk_by(|left, right| left.1.bgcolor() == right.1.bgcolor()) {
            if run[0].1.bgcolor() != Color::Default {
                let ((x, width), fill) = (place(run), palette.colour(run[0].1.bgcolor(), 0));
                let _ = writeln!(
                    svg,
                    r#"<path d="M{x} {y}h{width}v{HEIGHT}h-{width}z" fill="{fill}"/>"#
                );
            }
        }
        for run in cells.chunk_by(|left, right| is_one_run(left.1, right.1)) {
            let text: String = run.iter().map(|(_, cell)| cell.contents()).collect();
            let (x, width) = place(run);
            svg += &element(&text, run[0].1, [x, y, width], palette);
        }
    }
    svg + "</svg>\n"
}

/// A word, or a repeated shape. Each run is placed anew, so no font can bend the columns.
fn is_one_run(left: &Cell, right: &Cell) -> bool {
    let look = |cell: &Cell| (cell.fgcolor(), cell.bold(), cell.dim(), cell.italic());
    let is_letter = |cell: &Cell| cell.contents().starts_with(|it: char| it.is_ascii_graphic());
    let repeats = left.contents() == right.contents() && "─█▄▁░".contains(left.contents());
    look(left) == look(right) && (is_letter(left) && is_letter(right) || repeats)
}

fn element(text: &str, look: &Cell, [x, y, width]: [f64; 3], palette: &Palette) -> String {
    let colour = palette.colour(look.fgcolor(), palette.foreground);
    let dim = if look.dim() { r#" opacity=".6""# } else { "" };
    let (centre, middle, right, bottom) =
        (x + WIDTH / 2.0, y + HEIGHT / 2.0, x + width, y + HEIGHT);
    let stroke =
        |path: String| format!("<path d=\"{path}\" fill=\"none\" stroke=\"{colour}\"{dim}/>\n");
    let corner = |from: f64, to: f64| {
        let bend = middle + (from - middle) / 2.0;
        stroke(format!("M{centre} {from}V{bend}Q{centre} {middle} {to} {middle}"))
    };
    let block = |share: f64, opacity: &str| {
        let height = HEIGHT * share;
        format!(
            "<path d=\"M{x} {bottom}v-{height}h{width}v{height}z\" fill=\"{colour}\"{opacity}/>\n"
        )
    };
    match text.chars().next() {
        None | Some(' ') => String::new(),
        Some('─') => stroke(format!("M{x} {middle}H{right}")),
        Some('│') => stroke(format!("M{centre} {y}V{bottom}")),
        Some('├') => stroke(format!("M{centre} {y}V{bottom}M{centre} {middle}H{right}")),
        Some('└') => stroke(format!("M{centre} {y}V{middle}H{right}")),
        Some('╭') => corner(bottom, right),
        Some('╮') => corner(bottom, x),
        Some('╰') => corner(y, right),
        Some('╯') => corner(y, x),
        Some('█') => block(1.0, dim),
        Some('▄') => block(0.5, dim),
        Some('▁') => block(0.125, dim),
        Some('░') => block(1.0, r#" opacity=".25""#),
        Some(_) => {
            let text = text.replace('&', "&amp;").replace('<', "&lt;");
            let bold = if look.bold() { r#" font-weight="bold""# } else { "" };
            let italic = if look.italic() { r#" font-style="italic""# } else { "" };
            format!(
                "<text x=\"{x}\" y=\"{}\" textLength=\"{width}\" fill=\"{colour}\"{dim}{bold}{italic}>{text}</text>\n",
                y + 15.0
            )
        }
    }
}
