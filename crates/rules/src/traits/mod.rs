//! The traits of a call that a person can object to, and which of them their words name.
//!
//! A command has its program, subcommand, flags and operands as traits; an edit has its file's
//! name, folders and kind, and the code that it adds. A suggestion is what objections share.

mod command;
mod file;
pub(crate) mod known;
mod phrase;

use std::collections::BTreeSet;
use std::path::Path;

pub(crate) use self::command::known_flag;
use self::known::Family;
pub(crate) use self::phrase::Phrase;
use crate::subject::{Kind, Subject};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trait {
    Sudo,
    Program(String),
    Subcommand(String),
    /// By its long name, where that is known.
    Flag(String),
    Operand(String),
    /// How an operand begins: its folder, or its host.
    Prefix(String),
    /// A word inside an operand.
    Word(String),
    PipedToShell,
    Edit,
    /// A tool other than the shell and the editor.
    Tool(String),
    Path(String),
    FileName(String),
    Folder(String),
    FileKind(&'static Family),
    Extension(String),
    CodeKind(&'static Family),
    Code(String),
}

pub(crate) type Traits = BTreeSet<Trait>;

/// One simple command, or one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Deed {
    pub(crate) traits: Traits,
    /// The traits that the person's words name.
    pub(crate) named: Traits,
    /// The code that an edit adds, in lower case.
    added: String,
}

impl Deed {
    pub(crate) fn all_of(subject: &Subject, cwd: &Path) -> Vec<Self> {
        match subject.kind {
            Kind::Command => command::deeds(subject.text("command")),
            _ => file::deed(subject, cwd).into_iter().collect(),
        }
    }

    pub(crate) fn all_of_line(line: &str) -> Vec<Self> {
        command::deeds(line)
    }

    /// This deed with the traits that `phrase` names, if the phrase is about it.
    pub(crate) fn named_by(&self, phrase: &Phrase) -> Option<Self> {
        let named = if self.program().is_some() {
            command::named(self, phrase)
        } else {
            file::named(self, phrase)
        }?;
        Some(Self { traits: &self.traits | &named, named, added: String::new() })
    }

    pub(crate) fn with_named(&self, named: impl IntoIterator<Item = Trait>) -> Self {
        Self {
            traits: self.traits.clone(),
            named: named.into_iter().collect(),
            added: String::new(),
        }
    }

    pub(crate) fn program(&self) -> Option<&str> {
        program(&self.traits)
    }

    /// It only looks, or is run all day, so nobody means it by "that".
    pub(crate) fn is_routine(&self) -> bool {
        let is_ordinary = match self.program() {
            Some(_) => command::is_routine(&self.traits),
            None => {
                !self.traits.contains(&Trait::Edit) && !self.traits.iter().any(Trait::is_mcp_tool)
            }
        };
        is_ordinary && !self.is_suspect()
    }

    /// It is of a kind that people often object to.
    pub(crate) fn is_suspect(&self) -> bool {
        self.traits.iter().any(|one| one.is_suspect(&self.traits))
    }
}

impl Trait {
    pub(crate) fn is_destructive(&self, among: &Traits) -> bool {
        match self {
            Self::Sudo | Self::PipedToShell => true,
            Self::Program(name) | Self::Subcommand(name) => {
                name.split(' ').any(|word| is_in(known::DESTRUCTIVE, word))
            }
            Self::Flag(name) => {
                command::known_flag(among, name).is_some_and(|flag| flag.is_destructive)
            }
            Self::Operand(path) if path == "." => subcommand(among) == Some("checkout"),
            Self::Word(word) | Self::Operand(word) => is_in(known::RISKY_WORDS, word),
            Self::FileKind(family) => family.label == "env files",
            _ => false,
        }
    }

    pub(crate) fn is_suspect(&self, among: &Traits) -> bool {
        match self {
            Self::FileKind(family) | Self::CodeKind(family) if among.contains(&Self::Edit) => {
                family.is_suspect
            }
            Self::Flag(name) => command::known_flag(among, name).is_some(),
            _ => self.is_destructive(among),
        }
    }

    pub(crate) fn is_mcp_tool(&self) -> bool {
        matches!(self, Self::Tool(name) if name.starts_with("mcp__"))
    }
}

pub(crate) fn program(traits: &Traits) -> Option<&str> {
    traits
        .iter()
        .find_map(|one| if let Trait::Program(name) = one { Some(name.as_str()) } else { None })
}

pub(crate) fn subcommand(traits: &Traits) -> Option<&str> {
    traits
        .iter()
        .find_map(|one| if let Trait::Subcommand(name) = one { Some(name.as_str()) } else { None })
}

pub(crate) fn is_in(list: &str, word: &str) -> bool {
    // The search rules most words out far faster than the split can.
    list.contains(word) && list.split_ascii_whitespace().any(|listed| listed == word)
}

/// Whether the text can stand in a pattern, on one line of a rule file.
fn is_plain(text: &str) -> bool {
    (1..=100).contains(&text.len())
        && !text.contains(|character: char| character.is_whitespace() || character.is_control())
}
