//! Turns the text of a rule file into a rule, or into the faults that keep it from being one.

use std::path::Path;

use super::front_matter::{Entry, plain_word, split};
use super::{Fault, Level};
use crate::rule::{Condition, MAIN_TEXT, Operator, Rule, RuleAction, RuleEvent};
use crate::subject::canonical_field;

const MAX_PATTERN_BYTES: usize = 8192;
const SWITCH: &[(&str, bool)] =
    &[("true", true), ("false", false), ("yes", true), ("no", false), ("on", true), ("off", false)];

struct Reader<'a> {
    path: &'a Path,
    faults: &'a mut Vec<Fault>,
    is_broken: bool,
}

pub(crate) fn parse(text: &str, path: &Path, faults: &mut Vec<Fault>) -> Option<Rule> {
    let mut reader = Reader { path, faults, is_broken: false };
    let document =
        split(text).map_err(|(line, problem)| reader.error(line, problem.into())).ok()?;
    let mut rule = Rule {
        name: super::name_in(path).unwrap_or("unnamed").to_owned(),
        enabled: true,
        event: RuleEvent::All,
        action: RuleAction::Warn,
        tool_matcher: Vec::new(),
        conditions: Vec::new(),
        message: document.message,
        path: path.to_owned(),
        is_the_users: false,
    };
    let (mut short, mut operator) = (None, Operator::RegexMatch);
    for line in document.stray_lines {
        reader.warn(line, "this line is not `key: value`, and is ignored".into());
    }
    for (index, entry) in document.entries.iter().enumerate() {
        if document.entries[..index].iter().any(|earlier| earlier.key == entry.key) {
            reader.warn(entry.line, format!("`{}` is given twice, and this one counts", entry.key));
        }
        match &*entry.key {
            "name" if entry.word().is_empty() => {}
            "name" => rule.name = entry.word().to_owned(),
            "enabled" => reader.keyword(entry, SWITCH, &mut rule.enabled),
            "event" => reader.keyword(entry, RuleEvent::WORDS, &mut rule.event),
            "action" => reader.keyword(entry, RuleAction::WORDS, &mut rule.action),
            "operator" => reader.keyword(entry, Operator::WORDS, &mut operator),
            "pattern" => short = Some(entry).filter(|entry| !entry.text().is_empty()),
            "tool_matcher" => {
                let names = entry.word().split('|').map(str::trim).filter(|name| !name.is_empty());
                rule.tool_matcher = names.map(str::to_owned).collect();
                if rule.tool_matcher.iter().any(|name| name == "*") {
                    rule.tool_matcher.clear();
                }
            }
            "conditions" | "description" => {}
            key => {
                reader.warn(entry.line, format!("`{key}` is not a key of a rule, and is ignored"))
            }
        }
    }
    rule.conditions =
        document.conditions.iter().filter_map(|entries| reader.condition(entries)).collect();
    match (short, document.conditions.is_empty()) {
        (Some(pattern), true) => {
            rule.conditions.push(reader.checked(short_field(rule.event), operator, pattern))
        }
        (Some(pattern), false) => {
            reader.warn(pattern.line, "`pattern` is ignored, because there are `conditions`".into())
        }
        (None, true) => reader.error(1, "the rule has neither a `pattern` nor `conditions`".into()),
        (None, false) => {}
    }
    (!reader.is_broken).then_some(rule)
}

fn short_field(event: RuleEvent) -> &'static str {
    match event {
        RuleEvent::Bash => "command",
        RuleEvent::File => "new_text",
        RuleEvent::Prompt => "prompt",
        RuleEvent::Stop => "reason",
        RuleEvent::All => MAIN_TEXT,
    }
}

impl Reader<'_> {
    fn error(&mut self, line: usize, message: String) {
        self.is_broken = true;
        self.faults.push(Fault::new(Level::Error, self.path, line, message));
    }

    fn warn(&mut self, line: usize, message: String) {
        self.faults.push(Fault::new(Level::Warning, self.path, line, message));
    }

    fn keyword<T: Copy>(&mut self, entry: &Entry, words: &[(&str, T)], into: &mut T) {
        let given = plain_word(entry.word());
        match words.iter().find(|(word, _)| *word == given) {
            Some((_, value)) => *into = *value,
            None => {
                let known: Vec<&str> = words.iter().map(|(word, _)| *word).collect();
                self.error(
                    entry.line,
                    format!(
                        "`{}` is {:?}, and must be one of: {}",
                        entry.key,
                        entry.word(),
                        known.join(", ")
                    ),
                );
            }
        }
    }

    fn condition(&mut self, entries: &[Entry]) -> Option<Condition> {
        let (mut field, mut operator, mut pattern) = (None, Operator::RegexMatch, None);
        for entry in entries {
            match &*entry.key {
                "field" => {
                    field = Some(canonical_field(entry.word())).filter(|field| !field.is_empty())
                }
                "operator" => self.keyword(entry, Operator::WORDS, &mut operator),
                "pattern" => pattern = Some(entry),
                key => self.error(
                    entry.line,
                    format!(
                        "`{key}` is not a key of a condition, which has field, operator and pattern"
                    ),
                ),
            }
        }
        if let (Some(field), Some(pattern)) = (&field, pattern) {
            return Some(self.checked(field, operator, pattern));
        }
        let missing = if field.is_none() { "field" } else { "pattern" };
        self.error(
            entries.first().map_or(1, |entry| entry.line),
            format!("a condition has no `{missing}`"),
        );
        None
    }

    fn checked(&mut self, field: &str, operator: Operator, pattern: &Entry) -> Condition {
        if matches!(pattern.value, "|" | "|-" | ">-") {
            self.error(
                pattern.line,
                "a pattern must stand on the line of its key; to match this text itself, quote it"
                    .into(),
            );
        } else if pattern.value.len() > MAX_PATTERN_BYTES {
            self.error(
                pattern.line,
                format!("the pattern is longer than the limit of {MAX_PATTERN_BYTES} bytes"),
            );
        }
        Condition::new(field, operator, pattern.text(), pattern.line)
    }
}
