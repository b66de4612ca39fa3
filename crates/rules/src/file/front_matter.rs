//! Splits a rule file into keys, conditions and message.
//!
//! This is not YAML, on purpose: in hookify's files a value is the rest of its line, and a
//! backslash is just a backslash.

use std::borrow::Cow;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Entry<'a> {
    /// In lower case.
    pub(super) key: Cow<'a, str>,
    pub(super) value: &'a str,
    pub(super) line: usize,
}

#[derive(Debug, Default)]
pub(super) struct Document<'a> {
    pub(super) entries: Vec<Entry<'a>>,
    /// The items under `conditions:`.
    pub(super) conditions: Vec<Vec<Entry<'a>>>,
    /// The lines that are neither.
    pub(super) stray_lines: Vec<usize>,
    pub(super) message: String,
}

const CONDITION_KEYS: [&str; 3] = ["field", "operator", "pattern"];

/// The error is a line and what is wrong there.
pub(super) fn split(text: &str) -> Result<Document<'_>, (usize, &'static str)> {
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    let mut lines = (1..).zip(lines).skip_while(|(_, line)| line.trim().is_empty());
    let opening = match lines.next() {
        Some((number, line)) if line.trim() == "---" => number,
        Some((number, _)) => return Err((number, "the file does not begin with a line of ---")),
        None => return Err((1, "the file is empty")),
    };
    let mut document = Document::default();
    let mut item_indent = 0;
    loop {
        let (number, line) =
            lines.next().ok_or((opening, "no second line of --- ends the front matter"))?;
        let content = line.trim();
        let indent = line.len() - line.trim_start().len();
        let in_conditions = document.entries.last().is_some_and(|entry| entry.key == "conditions");
        if content == "---" {
            break;
        } else if content.is_empty() || content.starts_with('#') {
        } else if let Some(item) = content.strip_prefix('-') {
            // The items of another key's list, such as `tags`, mean nothing here.
            if in_conditions {
                item_indent = indent;
                document.conditions.push(inline_entries(item.trim(), number));
            }
        } else if let Some(entry) = entry(content, number) {
            match document.conditions.last_mut().filter(|_| in_conditions && indent > item_indent) {
                Some(condition) => condition.push(entry),
                None => document.entries.push(entry),
            }
        } else {
            document.stray_lines.push(number);
        }
    }
    document.message =
        lines.map(|(_, line)| line.trim_end()).collect::<Vec<_>>().join("\n").trim().to_owned();
    Ok(document)
}

fn entry(text: &str, line: usize) -> Option<Entry<'_>> {
    let (key, value) = text.split_once(':')?;
    let key = plain_word(unquoted(key.trim()));
    Some(Entry { key, value: value.trim(), line })
}

/// Reads `field: a, operator: b, pattern: c`. A comma inside a pattern stays there.
fn inline_entries(item: &str, line: usize) -> Vec<Entry<'_>> {
    let item = item.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(item);
    let starts_entry = |&comma: &usize| {
        entry(&item[comma + 1..], line).is_some_and(|next| CONDITION_KEYS.contains(&&*next.key))
    };
    let ends =
        item.match_indices(',').map(|(comma, _)| comma).filter(starts_entry).chain([item.len()]);
    let mut start = 0;
    ends.filter_map(|end| entry(&item[std::mem::replace(&mut start, end + 1)..end], line)).collect()
}

impl<'a> Entry<'a> {
    /// The rest of the line, without its outer quotes.
    pub(super) fn text(&self) -> &'a str {
        unquoted(self.value)
    }

    /// A name or keyword, after which a comment is allowed.
    pub(super) fn word(&self) -> &'a str {
        let opens_comment = |pair: &[u8]| matches!(pair, [b' ' | b'\t', b'#']);
        let comment = self.value.as_bytes().windows(2).position(opens_comment);
        unquoted(self.value[..comment.unwrap_or(self.value.len())].trim())
    }
}

/// In lower case, with `_` between its parts.
pub(super) fn plain_word(word: &str) -> Cow<'_, str> {
    match word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_')) {
        true => word.into(),
        false => word.to_lowercase().replace(['-', ' '], "_").into(),
    }
}

fn unquoted(text: &str) -> &str {
    ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}
