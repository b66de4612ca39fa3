//! The `transcript` field: the conversation up to an event.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use memchr::memmem;

use super::Text;
use crate::MAX_TRANSCRIPT_BYTES;

/// It is read only if a rule gets as far as asking for it.
pub(crate) struct Transcript<'a> {
    source: Source<'a>,
    text: OnceCell<Option<Text>>,
}

enum Source<'a> {
    Live(&'a dyn Fn() -> Option<String>),
    Past { whole: &'a WholeTranscript, end: usize },
}

/// A past conversation as text. A back-test asks about it at every event, so it remembers where
/// each plain text first stands.
#[derive(Debug, Default)]
pub(crate) struct WholeTranscript {
    pub(crate) text: String,
    first_places: RefCell<HashMap<String, Option<usize>>>,
}

impl WholeTranscript {
    /// The transcript as it was when it had `end` bytes.
    pub(crate) fn up_to(&self, end: usize) -> Transcript<'_> {
        Transcript { source: Source::Past { whole: self, end }, text: OnceCell::new() }
    }

    fn ending_at(&self, end: usize) -> &str {
        &self.text[self.text.floor_char_boundary(end.saturating_sub(MAX_TRANSCRIPT_BYTES))..end]
    }

    fn has(&self, wanted: &str, end: usize) -> bool {
        let mut places = self.first_places.borrow_mut();
        let first = places.entry(wanted.to_owned()).or_insert_with(|| find(&self.text, wanted));
        let ending = self.ending_at(end);
        first.is_some_and(|first| match first < end - ending.len() {
            true => find(ending, wanted).is_some(),
            false => first + wanted.len() <= end,
        })
    }
}

impl<'a> Transcript<'a> {
    pub(crate) fn new(read: &'a dyn Fn() -> Option<String>) -> Self {
        Self { source: Source::Live(read), text: OnceCell::new() }
    }

    pub(crate) fn unavailable() -> Self {
        Self::new(&|| None)
    }

    pub(crate) fn text(&self) -> Option<&Text> {
        let read = || match self.source {
            Source::Live(read) => read().map(Text::from),
            Source::Past { whole, end } => Some(whole.ending_at(end).into()),
        };
        self.text.get_or_init(read).as_ref()
    }

    /// Whether it holds this plain text, where that is known without reading it.
    pub(crate) fn recalls(&self, wanted: &str) -> Option<bool> {
        match self.source {
            Source::Live(_) => None,
            Source::Past { whole, end } => Some(whole.has(wanted, end)),
        }
    }
}

fn find(text: &str, wanted: &str) -> Option<usize> {
    memmem::find(text.as_bytes(), wanted.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_recalled_is_what_reading_would_find() {
        let text = format!("é old, then new {} new", " ".repeat(MAX_TRANSCRIPT_BYTES));
        let whole = WholeTranscript { text, ..WholeTranscript::default() };
        for end in [0, 5, 6, 16, MAX_TRANSCRIPT_BYTES + 1, whole.text.len() - 1, whole.text.len()] {
            for wanted in ["old", "new", "é", "absent"] {
                let transcript = whole.up_to(end);
                let read = find(transcript.text().unwrap().as_str(), wanted).is_some();
                assert_eq!(transcript.recalls(wanted), Some(read), "{wanted} in {end} bytes");
            }
        }
        assert_eq!(whole.up_to(whole.text.len()).recalls("old"), Some(false));
    }
}
