//! Patterns in JavaScript's syntax, which cannot stall a monitor.
//!
//! Most run on `regex`, in time linear in the line. Look-around and back-references need
//! backtracking, and run on `fancy-regex` with a limit of work for each line.

mod translate;

use fancy_regex::Expr;

use self::translate::translate;

const MAX_SOURCE_BYTES: usize = 16 * 1024;
const MAX_COMPILED_BYTES: usize = 2 << 20;
const MAX_BACKTRACKS: usize = 100_000;
/// One step of backtracking can scan the rest of the line, so the line is limited too.
const MAX_BACKTRACKED_BYTES: usize = 4096;
/// Linear time is still the line's length times the copies that `{n}` makes of a pattern's parts.
const MAX_STEPS: usize = 4_000_000;

pub(crate) struct Pattern {
    engine: Engine,
    longest_line: usize,
}

enum Engine {
    Linear(regex::Regex),
    Backtracking(Box<fancy_regex::Regex>),
}

impl Pattern {
    /// The error says what is wrong with the pattern.
    pub(crate) fn new(source: &str) -> Result<Self, String> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err("it is longer than the limit of 16 KiB".into());
        }
        let translated = translate(source)?;
        let longest_line = MAX_STEPS / copies(&translated.with_plain_boundaries()).max(1);
        if translated.backtracks {
            let mut builder = fancy_regex::RegexBuilder::new(&translated.with_plain_boundaries());
            builder.backtrack_limit(MAX_BACKTRACKS).delegate_size_limit(MAX_COMPILED_BYTES);
            let built = builder.build().map_err(|error| error.to_string())?;
            let longest_line = longest_line.min(MAX_BACKTRACKED_BYTES);
            return Ok(Self { engine: Engine::Backtracking(built.into()), longest_line });
        }
        let built =
            regex::RegexBuilder::new(&translated.text).size_limit(MAX_COMPILED_BYTES).build();
        // The lines before the last quote the translation, which the user never wrote.
        built.map(|regex| Self { engine: Engine::Linear(regex), longest_line }).map_err(|error| {
            error
                .to_string()
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ")
                .into()
        })
    }

    /// `None` when the limit of work was reached first.
    pub(crate) fn is_match(&self, line: &str) -> Option<bool> {
        match &self.engine {
            _ if line.len() > self.longest_line => None,
            Engine::Linear(regex) => Some(regex.is_match(line)),
            Engine::Backtracking(regex) => regex.is_match(line).ok(),
        }
    }
}

/// How many parts counted repetition adds to a pattern. One that does not parse is refused later.
fn copies(source: &str) -> usize {
    fn parts(expression: &Expr, unrolled: bool) -> usize {
        let children = expression.children_iter().map(|child| parts(child, unrolled));
        let once = children.fold(0, usize::saturating_add).max(1);
        match *expression {
            Expr::Repeat { lo, hi, .. } if unrolled => {
                once.saturating_mul(if hi == usize::MAX { lo } else { hi }.max(1))
            }
            _ => once,
        }
    }
    Expr::parse_tree(source).map_or(0, |tree| parts(&tree.expr, true) - parts(&tree.expr, false))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_mean_in_javascript() {
        for (source, matching, other) in [
            (r"^\d+$", "42", "٤٢"),
            (r"^[\w.]+\W$", "a.b_é", "a.b_c"),
            (r"\bERROR\b", "éERROR", "ERRORS"),
            (r"^(?!.*debug).*\berror\b", "an error", "debug error"),
            (r"(?<=port )\d+", "port 80", "sport80"),
            (r"(?<word>\w+) \k<word>", "no no", "no yes"),
            (r#"(["'])x\1"#, "'x'", "'x\""),
            (r#"{"level":"error"}"#, r#"{"level":"error"}"#, "level"),
            (r"^a{2}b{,2}$", "aab{,2}", "aab"),
            (r"[[]ok]", "[ok]", "ok"),
            (r"^[a&&b~~]+$", "a&~", "c"),
            (r"^[\w-.]+$", "a-b.c", "a,b"),
            (r"^[+--]$", ",", "."),
            (r"^[^]$|[]", "x", "xy"),
            (r"\/api\<\e\z\-", "/api<ez-", "/api"),
            (r"\u2713\x41\ud83d\ude00\u{1F600}\cI", "✓A😀😀\t", "✓A"),
            (r"(?i)error", "ERROR", "fine"),
            (r"^\p{Lu}", "É", "é"),
        ] {
            let pattern = Pattern::new(source).unwrap_or_else(|error| panic!("{source}: {error}"));
            assert_eq!(pattern.is_match(matching), Some(true), "{source}");
            assert_eq!(pattern.is_match(other), Some(false), "{source}");
        }
    }

    #[test]
    fn invalid_and_oversized_patterns_are_refused() {
        let (nested, long) = ("(?=".repeat(3000) + &")".repeat(3000), "a".repeat(20_000));
        let faulty = ["(", "a)", "[a", "*a", "a**", "a++", "\\", "[z-a]", "a{2,1}", "(?<=a"];
        for source in faulty.into_iter().chain(["((a{999}){999}){999}", &nested, &long]) {
            assert!(Pattern::new(source).is_err(), "{source}");
        }
    }

    #[test]
    fn a_pattern_that_would_run_for_years_gives_an_answer_or_gives_up() {
        let line = "a".repeat(80) + "!";
        assert_eq!(Pattern::new("^(a+)+$").unwrap().is_match(&line), Some(false));
        assert_eq!(Pattern::new(r"^(a|aa)+\1$").unwrap().is_match(&line), None);
        let unrolled = Pattern::new(r"\b(a{1,100}){1,50}!").unwrap();
        assert_eq!(unrolled.is_match(&line), Some(true));
        assert_eq!(unrolled.is_match(&line.repeat(100)), None);
        assert_eq!(Pattern::new("^a{40}").unwrap().is_match(&line.repeat(800)), Some(true));
    }
}
