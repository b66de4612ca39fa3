//! Rewrites JavaScript's pattern syntax where Rust's differs.
//!
//! In JavaScript `\d`, `\w` and `\b` are ASCII, a brace that is no quantifier is a letter, a class
//! has no nesting or operators, and an unknown escape is the character itself.

const BOUNDARY: &str = r"(?-u:\b)";
const NOT_BOUNDARY: &str = r"(?-u:\B)";

pub(super) struct Translated {
    pub(super) text: String,
    /// It has look-around or a back-reference.
    pub(super) backtracks: bool,
}

impl Translated {
    /// `fancy-regex` has only the Unicode word boundary.
    pub(super) fn with_plain_boundaries(&self) -> String {
        self.text.replace(BOUNDARY, r"\b").replace(NOT_BOUNDARY, r"\B")
    }
}

enum Atom {
    Letter(char),
    Class(String),
}

impl Atom {
    fn render(self) -> String {
        match self {
            Self::Letter(letter) => regex::escape(letter.encode_utf8(&mut [0; 4])),
            Self::Class(class) => class,
        }
    }
}

pub(super) fn translate(source: &str) -> Result<Translated, String> {
    let mut reader = Reader { rest: source };
    let (mut text, mut backtracks, mut can_repeat) = (String::new(), false, false);
    while !reader.rest.is_empty() {
        if let Some(quantifier) = reader.quantifier() {
            if !std::mem::take(&mut can_repeat) {
                return Err(format!("{quantifier} has nothing to repeat"));
            }
            text += quantifier;
            continue;
        }
        can_repeat = true;
        if let Some(opening) = reader.any_of(&["(?=", "(?!", "(?<=", "(?<!"]) {
            (backtracks, can_repeat) = (true, false);
            text += opening;
        } else if let Some(opening) = reader.any_of(&["(?", "(", "|", "^"]) {
            can_repeat = false;
            text += opening;
            // A group's name or flags are the same in both.
            if opening == "(?" {
                text += reader.through(&[':', '>', ')']).ok_or("a group is not closed")?;
            }
        } else if let Some(reference) = reader.back_reference() {
            backtracks = true;
            text += reference;
        } else if let Some(special) = reader.any_of(&[")", ".", "$"]) {
            text += special;
        } else if reader.eat(r"\b") {
            text += BOUNDARY;
        } else if reader.eat(r"\B") {
            text += NOT_BOUNDARY;
        } else if reader.eat("[") {
            text += &reader.class()?;
        } else {
            text += &reader.atom().ok_or("it ends in a backslash")?.render();
        }
    }
    Ok(Translated { text, backtracks })
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn any_of(&mut self, prefixes: &[&str]) -> Option<&'a str> {
        let found = prefixes.iter().find(|prefix| self.rest.starts_with(**prefix))?;
        Some(self.take(found.len()))
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.any_of(&[prefix]).is_some()
    }

    /// Everything up to and including the first of `ends`.
    fn through(&mut self, ends: &[char]) -> Option<&'a str> {
        Some(self.take(self.rest.find(ends)? + 1))
    }

    fn letter(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.take(letter.len_utf8());
        Some(letter)
    }

    fn quantifier(&mut self) -> Option<&'a str> {
        let length = if self.rest.starts_with(['*', '+', '?']) {
            1
        } else {
            let (bounds, _) = self.rest.strip_prefix('{')?.split_once('}')?;
            let (least, most) = bounds.split_once(',').unwrap_or((bounds, ""));
            let is_bounds = !least.is_empty() && digits(least) + digits(most) + 1 >= bounds.len();
            (is_bounds && digits(least) == least.len()).then_some(bounds.len() + 2)?
        };
        Some(self.take(length + usize::from(self.rest[length..].starts_with('?'))))
    }

    fn back_reference(&mut self) -> Option<&'a str> {
        let name = self.rest.strip_prefix('\\')?;
        match digits(name) {
            0 if name.starts_with("k<") => self.through(&['>']),
            count @ 1.. if !name.starts_with('0') => Some(self.take(1 + count)),
            _ => None,
        }
    }

    /// The rest of a class, after its `[`.
    fn class(&mut self) -> Result<String, &'static str> {
        const UNCLOSED: &str = "a character class is not closed";
        let negated = self.eat("^");
        if self.eat("]") {
            return Ok(if negated { r"[\s\S]" } else { r"[^\s\S]" }.into());
        }
        let mut class = String::from(if negated { "[^" } else { "[" });
        while !self.eat("]") {
            let first = self.atom().ok_or(UNCLOSED)?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                class += &first.render();
                continue;
            }
            let last = self.atom().ok_or(UNCLOSED)?;
            let is_range = matches!((&first, &last), (Atom::Letter(_), Atom::Letter(_)));
            class.extend([
                first.render(),
                if is_range { "-" } else { r"\-" }.into(),
                last.render(),
            ]);
        }
        Ok(class + "]")
    }

    fn atom(&mut self) -> Option<Atom> {
        if !self.eat("\\") {
            return self.letter().map(Atom::Letter);
        }
        let class = |class: &str| Atom::Class(class.into());
        Some(match self.letter()? {
            'd' => class("[0-9]"),
            'D' => class("[^0-9]"),
            'w' => class("[0-9A-Za-z_]"),
            'W' => class("[^0-9A-Za-z_]"),
            's' => class(r"\s"),
            'S' => class(r"\S"),
            kind @ ('p' | 'P') if self.rest.starts_with('{') && self.rest.contains('}') => {
                Atom::Class(format!("\\{kind}{}", self.through(&['}'])?))
            }
            letter => Atom::Letter(self.escaped(letter).unwrap_or(letter)),
        })
    }

    /// The character that a backslash and `letter` begin, if they are an escape.
    fn escaped(&mut self, letter: char) -> Option<char> {
        match letter {
            '0' => Some('\0'),
            'b' => Some('\x08'),
            't' => Some('\t'),
            'n' => Some('\n'),
            'v' => Some('\x0b'),
            'f' => Some('\x0c'),
            'r' => Some('\r'),
            'c' if self.rest.starts_with(|next: char| next.is_ascii_alphabetic()) => {
                char::from_u32(u32::from(self.letter()?) % 32)
            }
            'x' => char::from_u32(self.hex(2)?),
            'u' if self.rest.starts_with('{') => {
                let (code, _) = self.rest[1..].split_once('}')?;
                let found = char::from_u32(u32::from_str_radix(code, 16).ok()?)?;
                self.through(&['}']).and(Some(found))
            }
            'u' => {
                let mut units = vec![self.hex(4)? as u16];
                if (0xd800..0xdc00).contains(&units[0]) && self.eat(r"\u") {
                    units.push(self.hex(4)? as u16);
                }
                String::from_utf16_lossy(&units).chars().next()
            }
            _ => None,
        }
    }

    fn hex(&mut self, length: usize) -> Option<u32> {
        let code = self.rest.get(..length).filter(|code| !code.starts_with('+'))?;
        let code = u32::from_str_radix(code, 16).ok()?;
        self.take(length);
        Some(code)
    }
}

/// How many digits `text` starts with.
fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}
