//! Finds the question that a reply ends on. This is a heuristic, tuned for English.

/// Only this much of the end of a reply is read.
const WINDOW_BYTES: usize = 16 * 1024;
/// A question is still the point of the reply when this little prose follows it. Options in a
/// list do not count towards that.
const MAX_REMARK_WORDS: usize = 60;

const COURTESIES: &[&str] = &[
    "anything else",
    "something else i can",
    "what else can i",
    "how can i help",
    "how may i help",
    "how can i assist",
    "how may i assist",
    "what can i help",
    "what can i do for you",
    "what would you like to do next",
    "what's next",
    "any other questions",
    "any more questions",
    "any further questions",
    "any questions",
    "does that help",
    "does this help",
    "does that make sense",
    "need more help",
    "need any further",
];

/// Words that show a question to be put to the reader, and not a rhetorical one.
const ADDRESS: [&str; 12] =
    ["you", "your", "shall", "should", "want", "ok", "okay", "proceed", "ready", "me", "i", "we"];

/// The question that `reply` leaves for the person, if it leaves one.
pub fn closing_question(reply: &str) -> Option<String> {
    if !reply.contains(is_question_mark) {
        return None;
    }
    let mut words_after = 0;
    let mut options_after = 0;
    for line in prose_lines(reply).into_iter().rev() {
        let is_option = is_list_item(line);
        for sentence in sentences(line).into_iter().rev() {
            if !is_question(sentence) {
                words_after += if is_option { 0 } else { sentence.split_whitespace().count() };
            } else if !is_courtesy(sentence) {
                let is_last = words_after == 0 && (options_after == 0 || !line.starts_with('#'));
                if is_last || addresses_reader(sentence) || offers_choice(sentence, options_after) {
                    return Some(without_markup(sentence));
                }
            }
        }
        options_after += usize::from(is_option);
        if words_after > MAX_REMARK_WORDS {
            break;
        }
    }
    None
}

fn is_question_mark(character: char) -> bool {
    matches!(character, '?' | '？' | '؟')
}

/// The last lines that are neither code, quotation nor table.
fn prose_lines(reply: &str) -> Vec<&str> {
    let window_start = reply.len().saturating_sub(WINDOW_BYTES);
    let mut lines = Vec::new();
    let mut in_fence = false;
    let mut offset = 0;
    for raw in reply.split_inclusive('\n') {
        let line = raw.trim();
        offset += raw.len();
        if line.starts_with("```") || line.starts_with("~~~") {
            in_fence = !in_fence;
        } else if !in_fence && offset > window_start && !line.is_empty() {
            let indented_code = (raw.starts_with("    ") || raw.starts_with('\t'))
                && !is_list_item(line)
                && line.contains(['=', '(', ';', '{']);
            if !indented_code && !line.starts_with(['>', '|']) {
                lines.push(
                    &line[line.ceil_char_boundary(line.len().saturating_sub(WINDOW_BYTES))..],
                );
            }
        }
    }
    lines
}

fn is_list_item(line: &str) -> bool {
    let line = line.trim_start_matches("**");
    let label = line.split_whitespace().next().unwrap_or_default().trim_end_matches('*');
    matches!(label, "-" | "•" | "+" | "" | "Option")
        || (label.len() <= 4 && label.ends_with(['.', ')']) && line.len() > label.len())
}

/// Splits where a sentence's mark is followed by a space, but not inside code or quotes.
fn sentences(line: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let (mut start, mut in_code, mut in_quote) = (0, false, false);
    for (index, character) in line.char_indices() {
        match character {
            '`' => in_code = !in_code,
            '"' | '“' | '”' if !in_code => in_quote = !in_quote,
            _ if in_code || in_quote => {}
            '.' | '!' | '?' | '？' | '؟' | '。' => {
                let rest = line[index + character.len_utf8()..].trim_start_matches(['*', '_', ')']);
                let end = line.len() - rest.len();
                let abbreviates = ["e.g", "i.e", " vs", "etc"]
                    .iter()
                    .any(|short| character == '.' && line[..index].ends_with(short));
                if (rest.starts_with(' ') || !character.is_ascii()) && !abbreviates {
                    sentences.push(line[start..end].trim());
                    start = end;
                }
            }
            _ => {}
        }
    }
    sentences.push(line[start..].trim());
    sentences.retain(|sentence| sentence.contains(char::is_alphabetic));
    sentences
}

fn is_question(sentence: &str) -> bool {
    let sentence = sentence.trim_end_matches(['*', '_', ')', ' ']);
    let Some(body) = sentence.strip_suffix(is_question_mark) else { return false };
    let last_word = body.rsplit(' ').next().unwrap_or_default();
    // A bare operator (`x ?`, `.*?`), or a URL with an empty query.
    let is_syntax = last_word.ends_with(['*', '+', '?', '\\']) && !last_word.ends_with("**");
    let is_url = last_word.contains("://") && !addresses_reader(sentence);
    !is_syntax && !is_url
}

fn is_courtesy(sentence: &str) -> bool {
    let sentence = sentence.to_lowercase().replace('’', "'");
    // "Shall I commit, or is there anything else?" still asks for a decision.
    let decides = ["shall i", "should i", "want me to", " or "].iter().any(|cue| {
        sentence.find(cue).is_some_and(|at| {
            COURTESIES.iter().all(|courtesy| sentence.find(courtesy).is_none_or(|found| found > at))
        })
    });
    !decides && COURTESIES.iter().any(|courtesy| sentence.contains(courtesy))
}

fn addresses_reader(sentence: &str) -> bool {
    sentence
        .split(|character: char| !character.is_alphanumeric())
        .any(|word| ADDRESS.iter().any(|address| word.eq_ignore_ascii_case(address)))
}

fn offers_choice(sentence: &str, options_after: usize) -> bool {
    let sentence = without_markup(sentence).to_lowercase();
    sentence.starts_with("which") || (options_after >= 2 && !sentence.starts_with(['w', 'h']))
}

fn without_markup(sentence: &str) -> String {
    sentence.replace("**", "").trim_start_matches(['#', '-', '*', ' ']).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(reply: &str, question: Option<&str>) {
        assert_eq!(closing_question(reply).as_deref(), question, "{reply}");
    }

    #[test]
    fn a_closing_question_is_found() {
        let asked = Some("Shall I implement it?");
        check("The plan is ready. Shall I implement it?", asked);
        check("Done.\r\n\r\n**Shall I implement it?**\r\n", asked);
        check("Shall I implement it? It would take three files.", asked);
        check("Shall I implement it?\n\n1. Yes, all of it\n2. Only the parser", asked);
        check("Shall I implement it?\n\n```sh\nmake install\n```\nThat is all it runs.", asked);
        check("Shall I implement it? Anything else?", asked);
        check("Which one?\n- Postgres\n- SQLite\n\nBoth work.", Some("Which one?"));
        check("Rebase or merge?", Some("Rebase or merge?"));
        check("Should I delete `a?.b`?", Some("Should I delete `a?.b`?"));
        check("修正しました。続けますか？", Some("続けますか？"));
        let choice = "Should I commit, or is there anything else to change?";
        check(choice, Some(choice));
    }

    #[test]
    fn courtesies_code_and_rhetoric_are_not_questions() {
        for reply in [
            "Done. Anything else?",
            "Is there anything else you'd like me to do?",
            "Hello! How can I help you today?",
            "Fixed:\n```rust\nlet x = read()?\n```",
            "The call now ends in `read()?`",
            "See https://example.com/search?q=1",
            "See https://example.com/search?",
            "It used the lazy form .*?",
            "The dialog said \"Do you want to proceed?\" and I approved the permission.",
            "Why did it fail? The cache was stale. It is fixed now.",
            "## What changed?\n- The parser\n- The docs",
            "> Shall I implement it?\n\nThat was the old prompt.",
            "All approvals and permissions are in place.",
        ] {
            check(reply, None);
        }
    }

    #[test]
    fn a_question_far_from_the_end_is_not_the_point() {
        check(&format!("Should I go on?\n\n{}", "I went on and did the work. ".repeat(20)), None);
    }
}
