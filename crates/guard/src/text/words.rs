//! Texts as sets of hashed words, which can be compared and stored without keeping the text.

use std::collections::HashSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// Only this much of a text is read.
const MAX_TEXT_BYTES: usize = 64 * 1024;
/// A stored set keeps its smallest hashes, which are the same sample of any text.
const MAX_STORED_WORDS: usize = 256;

/// Function words, and the words that any instruction or report has whatever it is about.
static COMMON: LazyLock<HashSet<u32>> =
    LazyLock::new(|| include_str!("common_words.txt").split_whitespace().map(hash).collect());

fn hash(word: &str) -> u32 {
    xxh3_64(word.as_bytes()) as u32
}

fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]
}

/// Scripts that put no space between words count each character as one.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}')
}

fn each_word(text: &str, mut visit: impl FnMut(&str)) {
    for run in text.split(|character: char| !character.is_alphanumeric()) {
        if run.is_ascii() {
            if !run.is_empty() {
                visit(run);
            }
        } else {
            run.split_inclusive(is_unspaced).for_each(&mut visit);
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Words(Vec<u32>);

impl Words {
    fn new(mut hashes: Vec<u32>) -> Self {
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes)
    }

    fn sampled(mut self) -> Self {
        self.0.truncate(MAX_STORED_WORDS);
        self
    }

    fn missing_from<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a u32> {
        self.0.iter().filter(|word| other.0.binary_search(word).is_err())
    }

    fn shared_with(&self, other: &Self) -> usize {
        self.0.len() - self.missing_from(other).count()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    Different,
    /// An uncommon word stands in another's place. It may be a synonym, or the name of other work.
    Reworded,
    Same,
}

/// How a task is put, for telling whether two tasks are the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Wording {
    words: Words,
    /// One digest of its paths, names and numbers.
    operands: u64,
    /// One digest of all its uncommon words, for a text too long to store whole.
    unsampled: Option<u64>,
}

impl Wording {
    pub(crate) fn of(text: &str) -> Self {
        let mut hashes = Vec::new();
        each_word(&opening(text).to_lowercase(), |word| hashes.push(hash(word)));
        let words = Words::new(hashes);
        let unsampled = (words.0.len() > MAX_STORED_WORDS).then(|| {
            super::digest(words.0.iter().filter(|word| !COMMON.contains(word)).collect::<Vec<_>>())
        });
        Self { words: words.sampled(), operands: super::digest(operands(text).0), unsampled }
    }

    pub(crate) fn likeness(&self, other: &Self, min_similarity: f64) -> Likeness {
        let (ours, theirs) = (&self.words, &other.words);
        if self.operands != other.operands || ours.0.is_empty() {
            return Likeness::Different;
        }
        let similarity =
            2.0 * ours.shared_with(theirs) as f64 / (ours.0.len() + theirs.0.len()) as f64;
        let has_own = |a: &Words, b: &Words| a.missing_from(b).any(|word| !COMMON.contains(word));
        if similarity < min_similarity {
            Likeness::Different
        } else if self.unsampled != other.unsampled
            || has_own(ours, theirs) && has_own(theirs, ours)
        {
            Likeness::Reworded
        } else {
            Likeness::Same
        }
    }
}

/// The paths, names and numbers in a text, known by their shape.
fn operands(text: &str) -> Words {
    let mut found = Vec::new();
    for line in text.lines() {
        let mut opens_sentence = true;
        for token in line.split_whitespace() {
            let word = token.trim_matches(|character: char| !character.is_alphanumeric());
            let is_shaped = word.contains(|c: char| c.is_numeric() || "/\\._:@".contains(c))
                || token.starts_with(['`', '"', '\'', '/'])
                || token.starts_with("--");
            let is_capitalised = word.chars().skip(opens_sentence.into()).any(char::is_uppercase);
            if !word.is_empty() && (is_shaped || is_capitalised) {
                let hashed = hash(&word.to_lowercase());
                // "Part A" names something, though "a" is a common word.
                if is_shaped || word == "A" || !COMMON.contains(&hashed) {
                    found.push(hashed);
                }
            }
            opens_sentence = word.is_empty() || token.ends_with(['.', '!', '?']);
        }
    }
    Words::new(found)
}

/// What a text is about: the stems of its uncommon words, with identifiers split into theirs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Topic(Words);

impl Topic {
    pub(crate) fn of(text: &str) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let mut stems = Vec::new();
        let mut lowered = String::new();
        each_word(opening(text), |identifier| {
            for word in camel_case_parts(identifier) {
                if word.len() < 2 || word.bytes().all(|byte| byte.is_ascii_digit()) {
                    continue;
                }
                if !word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
                    stems.push(hash(&word.to_lowercase()));
                    continue;
                }
                word.clone_into(&mut lowered);
                lowered.make_ascii_lowercase();
                if !COMMON.contains(&hash(&lowered)) {
                    stems.push(hash(&stemmer.stem(&lowered)));
                }
            }
        });
        Self(Words::new(stems))
    }

    /// Small enough to store.
    pub(crate) fn sampled(self) -> Self {
        Self(self.0.sampled())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.0.len()
    }

    pub(crate) fn shared_with(&self, other: &Self) -> usize {
        self.0.shared_with(&other.0)
    }

    /// The share of the smaller topic that the larger one has too.
    pub(crate) fn overlap(&self, other: &Self) -> f64 {
        // A sample says nothing of the hashes above its last.
        let ceiling = self.0.0.last().filter(|_| self.len() == MAX_STORED_WORDS);
        let comparable = other.0.0.partition_point(|word| ceiling.is_none_or(|top| word <= top));
        self.shared_with(other) as f64 / self.len().min(comparable).max(1) as f64
    }
}

fn camel_case_parts(mut identifier: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_seam = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
        let seam = identifier.as_bytes().windows(2).position(is_seam);
        let (part, rest) = identifier.split_at(seam.map_or(identifier.len(), |at| at + 1));
        identifier = rest;
        (!part.is_empty()).then_some(part)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_differ_by_their_operands() {
        let task = |operand: &str| {
            Wording::of(&format!(
                "Go through the error handling of {operand} and list each place where a failure \
                 is swallowed, with the reason why that matters to a caller."
            ))
        };
        for (one, other, expected) in [
            ("src/a.rs", "src/a.rs again, please,", Likeness::Same),
            ("src/a.rs", "src/b.rs", Likeness::Different),
            ("shard 1", "shard 2", Likeness::Different),
            ("part A", "part B", Likeness::Different),
            ("Billing", "Search2", Likeness::Different),
            ("`auth`", "`billing`", Likeness::Different),
            ("auth", "billing", Likeness::Reworded),
        ] {
            assert_eq!(task(one).likeness(&task(other), 0.85), expected, "{one} / {other}");
        }
    }

    #[test]
    fn a_topic_sees_through_inflection_and_identifiers() {
        let topic = Topic::of("Please check how sessions are parsed");
        assert_eq!(topic.overlap(&Topic::of("parseSession() lives in reader.ts")), 1.0);
        assert_eq!(Topic::of("修复登录").overlap(&Topic::of("登录已经修复了")), 1.0);
    }
}
