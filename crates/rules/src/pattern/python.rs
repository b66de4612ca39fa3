//! Rewrites the few things that mean something else in Python's `re` than in Rust's engines.

use std::fmt::Write;

#[derive(Debug)]
pub(super) struct Translated {
    pub(super) pattern: String,
    /// It has `*+` or the like, which the linear engine would take for two repeats.
    pub(super) possessive: bool,
}

pub(super) fn translate(source: &str) -> Translated {
    let mut out = String::with_capacity(source.len() + 8);
    let (mut rest, mut possessive, mut multiline, mut after_repeat) = (source, false, false, false);
    while let Some(character) = next(&mut rest) {
        let follows_repeat = std::mem::take(&mut after_repeat);
        match character {
            '\\' => escape(&mut rest, &mut out, false),
            '[' => class(&mut rest, &mut out),
            '$' if !multiline => out.push_str(r"(?:\n?\z)"),
            '*' | '+' | '?' => {
                possessive |= follows_repeat && character == '+';
                after_repeat = true;
                out.push(character);
            }
            '{' => match rest.split_once('}').filter(|(counts, _)| is_counts(counts)) {
                Some((counts, after)) => {
                    let _ = write!(
                        out,
                        "{{{}{counts}}}",
                        if counts.starts_with(',') { "0" } else { "" }
                    );
                    (rest, after_repeat) = (after, true);
                }
                None => out.push_str(r"\{"),
            },
            '(' if rest.starts_with('?') => {
                let length = rest[1..].bytes().take_while(|flag| b"aiLmsux".contains(flag)).count();
                let flags = rest[1..=length].replace(['a', 'L', 'u'], "");
                multiline |= flags.contains('m');
                rest = &rest[length + 1..];
                match rest.strip_prefix(')').filter(|_| length > 0 && flags.is_empty()) {
                    Some(after) => rest = after,
                    None => out.extend(["(?", &flags]),
                }
            }
            _ => out.push(character),
        }
    }
    Translated { pattern: out, possessive }
}

fn next(rest: &mut &str) -> Option<char> {
    let character = rest.chars().next()?;
    *rest = &rest[character.len_utf8()..];
    Some(character)
}

fn is_counts(text: &str) -> bool {
    !text.is_empty()
        && text.splitn(2, ',').all(|count| count.bytes().all(|byte| byte.is_ascii_digit()))
}

fn escape(rest: &mut &str, out: &mut String, in_class: bool) {
    let is_octal = |digit: &u8| (b'0'..=b'7').contains(digit);
    let digits = rest.bytes().take(3).take_while(is_octal).count();
    if digits == 3 || rest.starts_with('0') || (in_class && digits > 0) {
        let code = u32::from_str_radix(&rest[..digits], 8).unwrap_or_default();
        let _ = write!(out, r"\x{{{code:x}}}");
        *rest = &rest[digits..];
        return;
    }
    match next(rest) {
        Some('Z') => out.push_str(r"\z"),
        Some('b') if in_class => out.push_str(r"\x08"),
        Some(' ') => out.push_str(r"\x20"),
        Some(kept) if kept.is_ascii_alphanumeric() || regex_syntax::is_meta_character(kept) => {
            out.extend(['\\', kept])
        }
        Some(plain) => out.push(plain),
        None => out.push('\\'),
    }
}

/// Python has no nested classes and no set operators.
fn class(rest: &mut &str, out: &mut String) {
    out.push('[');
    if let Some(after) = rest.strip_prefix('^') {
        out.push('^');
        *rest = after;
    }
    let (mut is_first, mut can_start_range) = (true, false);
    let is_set = |text: &str| {
        text.strip_prefix('\\').is_some_and(|name| name.starts_with(['d', 'D', 's', 'S', 'w', 'W']))
    };
    loop {
        let starts_set = is_set(rest);
        let Some(character) = next(rest) else { return };
        let ends_range = out.ends_with('-') && !out.ends_with(r"\-");
        let is_range =
            character == '-' && can_start_range && !rest.starts_with(']') && !is_set(rest);
        match character {
            ']' if !is_first => return out.push(']'),
            '\\' => escape(rest, out, true),
            '-' if is_range => out.push('-'),
            '[' | ']' | '&' | '~' | '-' => out.extend(['\\', character]),
            _ => out.push(character),
        }
        (is_first, can_start_range) = (false, !(is_range || ends_range || starts_set));
    }
}
