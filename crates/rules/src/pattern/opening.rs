//! The word that a pattern opens with. Most patterns have one, and it rules them out unparsed.

/// A text in lower case, with the set of its bytes.
#[derive(Debug, Default)]
pub(crate) struct Lowered {
    pub(crate) text: String,
    bytes: u128,
}

impl Lowered {
    pub(crate) fn new(mut text: String) -> Self {
        text.make_ascii_lowercase();
        Self { bytes: text.bytes().fold(0, |set, byte| set | 1 << (byte & 127)), text }
    }
}

/// Empty where the pattern can match without it.
#[derive(Debug)]
pub(super) struct Opening(Lowered);

impl Opening {
    pub(super) fn of(pattern: &str) -> Self {
        let pattern = pattern.strip_prefix('^').or(pattern.strip_prefix(r"\b")).unwrap_or(pattern);
        let length = pattern.bytes().take_while(u8::is_ascii_alphanumeric).count();
        let (word, rest) = pattern.split_at(length);
        let is_last_optional = rest.starts_with(['?', '*', '{']);
        let word = &word[..length.saturating_sub(usize::from(is_last_optional))];
        Self(Lowered::new(if is_one_branch(rest) { word.to_owned() } else { String::new() }))
    }

    pub(super) fn is_in(&self, text: &Lowered) -> bool {
        self.0.bytes & !text.bytes == 0 && text.text.contains(&self.0.text)
    }
}

/// Whether no `|` stands outside a group. Where brackets could mean something else, it says no.
fn is_one_branch(pattern: &str) -> bool {
    let (mut bytes, mut depth) = (pattern.bytes(), 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'(' => depth += 1,
            b')' => depth -= 1,
            b'|' if depth <= 0 => return false,
            b'[' if pattern.contains('|') => return false,
            b'#' => return false,
            _ => {}
        }
    }
    true
}

#[test]
fn only_a_word_that_every_match_has_is_taken() {
    for (pattern, word) in [
        (r"\bGit\s+(push|pull)", "git"),
        (r"^colou?r", "colo"),
        (r"ab{0,1}", "a"),
        (r"curl.*\|sh", "curl"),
        (r"rm (-r)|shred", ""),
        (r"rm[(]|shred", ""),
        (r"ab(?#note)?", ""),
        (r"(?i)rm", ""),
    ] {
        assert_eq!(Opening::of(pattern).0.text, word, "{pattern}");
    }
}
