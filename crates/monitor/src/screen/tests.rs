use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// The lines that come of writing each piece, `step` milliseconds apart.
fn lines<T: AsRef<[u8]>>(step: u64, pieces: impl IntoIterator<Item = T>) -> Vec<String> {
    let (mut screen, mut now, mut lines) = (Screen::default(), Instant::now(), Vec::new());
    let sink = &mut |line: Line<'_>| {
        lines.extend(line.is_news().then(|| line.for_delivery().into_owned()));
    };
    for piece in pieces {
        screen.feed(piece.as_ref(), now, sink);
        now += Duration::from_millis(step);
        if let Some(due) = screen.next_deadline().filter(|due| *due <= now) {
            screen.settle(due, sink);
        }
    }
    screen.finish(sink);
    lines
}

#[test]
fn controls_come_out_as_clean_lines() {
    let cases: [(&[u8], &[&str]); 12] = [
        (b"a\r\nb\r\r\n\n  \nlast", &["a", "b", "last"]),
        (b"\xef\xbb\xbfa\tb\x00\x07\n", &["a\tb"]),
        (b"\x1b[1;31mred\x1b[m\x1b[K text\n", &["red text"]),
        (b"\x1b]0;title\x07\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\n", &["link"]),
        (b"fetching 10%\rfetching 99%\rdone\n", &["done"]),
        (b"50%\r100%\r", &["100%"]),
        (b"spin\x1b[1G\x1b[0Kresult\n", &["result"]),
        (b"working |\x08/\x08-\x08ok\n", &["working ok"]),
        (b"bad \xff\n", &["bad \u{fffd}"]),
        (b"a\x1b]never closed\nb\n", &["a", "b"]),
        (b"name\x1b[10Gvalue\n", &["name     value"]),
        (b"\x1b[2J\x1b[1;1Htop\x1b[3;3Hlow", &["top", "  low"]),
    ];
    for (bytes, expected) in cases {
        assert_eq!(lines(0, [bytes]), expected, "{}", bytes.escape_ascii());
    }
}

#[test]
fn an_overlong_line_is_cut_and_says_so() {
    let found = lines(0, ["é".repeat(50_000), "x".repeat(900_000), "\nnext\n".into()]);
    let cut = format!("{}… [line truncated: 996000 more bytes cut]", "é".repeat(2000));
    assert_eq!(found, [&cut, "next"]);
}

#[test]
fn a_redrawn_screen_gives_only_what_changed() {
    let states = ["queued", "queued", "running", "running", "queued", "done"];
    for back in ["\x1b[H\x1b[2J", "\x1b[0;0H\x1b[J", "\x1bc", "\x1b[3A", "\x1b[3F\x1b[J"] {
        let frames = states.map(|state| format!("{back}run 7\x1b[K\n{state}\x1b[K\nCtrl+C\n"));
        let expected = ["run 7", "queued", "Ctrl+C", "running", "queued", "done"];
        assert_eq!(lines(3000, frames), expected, "{back:?}");
    }
}

#[test]
fn an_animation_is_sampled_and_its_last_frame_is_kept() {
    let frames = (0..=300).map(|frame| format!("\x1b[2Abuilding\x1b[K\nstep {frame}\x1b[K\n"));
    let found = lines(10, frames);
    assert!(found.len() <= 6, "{found:?}");
    assert_eq!(found.last().unwrap(), "step 300");
}

#[test]
fn lines_printed_above_a_progress_bar_all_arrive_in_order() {
    let frames = (0..500).map(|count| format!("\x1b[1A\x1b[Jbuilt {count}\n[bar {count}]\n"));
    let (built, bars): (Vec<_>, Vec<_>) =
        lines(10, frames).into_iter().partition(|line| line.starts_with("built"));
    assert_eq!(built, (0..500).map(|count| format!("built {count}")).collect::<Vec<_>>());
    assert!(bars.len() < 15, "{bars:?}");
}

fn output() -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        "[aé日 \t\r\n\x08]{1,6}".prop_map(String::into_bytes),
        "\x1b\\[[0-9]{0,3}(;[0-9])?[A-HJKdsum]|\x1b[78Mc]".prop_map(String::into_bytes),
        prop::collection::vec(any::<u8>(), 1..3),
    ];
    prop::collection::vec(piece, 0..80).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_output_gives_clean_lines(bytes in output(), size in 1..40usize) {
        for line in lines(30, bytes.chunks(size)) {
            prop_assert!(!line.contains(|letter: char| letter.is_control() && letter != '\t'));
        }
    }

    #[test]
    fn plain_lines_survive_any_split(texts in prop::collection::vec("[a-cé日]{1,5}", 0..150), size in 1..9usize) {
        prop_assert_eq!(lines(0, texts.join("\r\n").as_bytes().chunks(size)), texts);
    }
}
