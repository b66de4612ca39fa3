//! A field's value, with the views of it that patterns share.

use std::sync::OnceLock;

use crate::pattern::Forms;

#[derive(Debug, Default)]
pub(crate) struct Text {
    text: String,
    folded: OnceLock<Vec<u8>>,
    unquoted: OnceLock<Option<Vec<u8>>>,
    forms: OnceLock<Box<Forms>>,
}

impl<T: Into<String>> From<T> for Text {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Text {
    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    /// ASCII in lower case, with the two other letters that are equal to ASCII ones but for case.
    pub(crate) fn folded(&self) -> &[u8] {
        self.folded.get_or_init(|| match self.text.is_ascii() {
            true => self.text.as_bytes().to_ascii_lowercase(),
            false => self
                .text
                .replace('\u{17f}', "s")
                .replace('\u{212a}', "k")
                .as_bytes()
                .to_ascii_lowercase(),
        })
    }

    /// Holds every word of the line that the shell would put together from quoted pieces.
    /// `None` where escapes could spell a word in another way.
    pub(crate) fn unquoted(&self) -> Option<&[u8]> {
        let unquote = || {
            let mut bytes = self.text.as_bytes().to_ascii_lowercase();
            bytes.retain(|byte| !b"'\"\\\n".contains(byte));
            (!self.text.contains("$'") && !self.text.contains("$\"")).then_some(bytes)
        };
        self.unquoted.get_or_init(unquote).as_deref()
    }

    pub(crate) fn forms(&self) -> &Forms {
        self.forms.get_or_init(|| Box::new(Forms::of(&self.text)))
    }
}

/// The conversation so far, which is read only if a rule gets as far as asking for it.
pub(crate) struct Transcript<'a> {
    read: &'a dyn Fn() -> Option<String>,
    text: OnceLock<Option<Text>>,
}

impl<'a> Transcript<'a> {
    pub(crate) fn new(read: &'a dyn Fn() -> Option<String>) -> Self {
        Self { read, text: OnceLock::new() }
    }

    pub(crate) fn unavailable() -> Self {
        Self::new(&|| None)
    }

    pub(crate) fn text(&self) -> Option<&Text> {
        self.text.get_or_init(|| (self.read)().map(Text::from)).as_ref()
    }
}
