//! The traits of a shell command.

use heeler_shell::SimpleCommand;

use super::known::{self, Flag};
use super::phrase::{Phrase, Term, parts};
use super::{Deed, Trait, Traits, is_in, is_plain, program, subcommand};
use crate::pattern::without_git_options;

const MAX_COMMANDS: usize = 50;
const MAX_ARGUMENTS: usize = 40;

pub(super) fn deeds(line: &str) -> Vec<Deed> {
    let commands = heeler_shell::parse(line).commands;
    let deed = |(index, command): (usize, &SimpleCommand)| {
        let mut traits = traits(command)?;
        if commands
            .get(index + 1)
            .is_some_and(|next| next.runs_unseen_text && next.piped_from == Some(index))
        {
            traits.insert(Trait::PipedToShell);
        }
        Some(Deed { traits, ..Deed::default() })
    };
    commands.iter().enumerate().take(MAX_COMMANDS).filter_map(deed).collect()
}

fn traits(command: &SimpleCommand) -> Option<Traits> {
    let program = command
        .program()
        .filter(|name| is_plain(name))
        .map(|name| if name == "pip3" { "pip" } else { name })?;
    let is_shell_with_text = is_in("sh bash zsh", program)
        && command.arguments().first().is_none_or(|first| first.text.starts_with('-'));
    if is_shell_with_text {
        return None;
    }
    let mut traits = Traits::from([Trait::Program(program.to_owned())]);
    if command.layers().any(|layer| layer.first().and_then(|name| name.program()) == Some("sudo")) {
        traits.insert(Trait::Sudo);
    }
    let words = if program == "git" {
        without_git_options(command.arguments())
    } else {
        command.arguments()
    };
    let mut arguments: Vec<&str> =
        words.iter().take(MAX_ARGUMENTS).map(|word| word.text.as_str()).collect();
    traits.extend(take_subcommand(program, &mut arguments).map(Trait::Subcommand));

    let mut is_message = false;
    for argument in arguments {
        if std::mem::replace(
            &mut is_message,
            program == "git" && is_in("-m -am --message", argument),
        ) {
            // A commit message is prose, apart from its trailers.
            let trailer = "co-authored-by";
            traits.extend(
                argument.to_lowercase().contains(trailer).then(|| Trait::Word(trailer.into())),
            );
            continue;
        }
        let value = match argument
            .strip_prefix('-')
            .filter(|_| is_plain(argument.split('=').next().unwrap_or_default()))
        {
            Some(_) => {
                let (name, value) = argument.split_once('=').unwrap_or((argument, ""));
                let flags = flags(&traits, name);
                traits.extend(flags.into_iter().map(Trait::Flag));
                value
            }
            None if argument == "origin" => continue,
            None => {
                traits.extend(is_plain(argument).then(|| Trait::Operand(argument.to_owned())));
                let folders = argument.match_indices('/').map(|(slash, _)| &argument[..=slash]);
                let telling = folders.filter(|prefix| {
                    is_plain(prefix)
                        && prefix.len() > 3
                        && !prefix.ends_with(":/")
                        && !prefix.ends_with("://")
                });
                traits.extend(telling.map(|prefix| Trait::Prefix(prefix.to_owned())));
                argument
            }
        };
        let words =
            parts(value).take(MAX_ARGUMENTS).filter(|word| word.len() > 2 && is_plain(word));
        traits.extend(words.map(|word| Trait::Word(word.to_lowercase())));
    }
    Some(traits)
}

fn take_subcommand(program: &str, arguments: &mut Vec<&str>) -> Option<String> {
    let is_word = |word: &str| {
        is_plain(word)
            && word.starts_with(|first: char| first.is_ascii_alphabetic())
            && !word.contains(['/', '.', '='])
    };
    let range = match arguments.as_slice() {
        _ if is_in(known::HAS_LATE_SUBCOMMANDS, program) => {
            let index = arguments.iter().position(|word| is_in(known::LATE_SUBCOMMANDS, word))?;
            index..index + 1
        }
        ["-m", module, ..] if program.starts_with("python") && is_word(module) => 0..2,
        _ if !is_in(known::HAS_SUBCOMMANDS, program) => return None,
        [group, second, ..] if is_in(known::GROUPS, group) && is_word(second) => 0..2,
        [first, ..] if is_word(first) => 0..1,
        _ => return None,
    };
    let name = arguments.drain(range).collect::<Vec<_>>().join(" ");
    Some(if program == "npm" && is_in("i add", &name) { "install".into() } else { name })
}

fn flags_of(traits: &Traits) -> impl Iterator<Item = &'static Flag> {
    let owner = if program(traits) == Some("git") { subcommand(traits) } else { program(traits) };
    known::FLAGS
        .iter()
        .filter(move |flag| flag.of.is_empty() || is_in(flag.of, owner.unwrap_or_default()))
}

pub(crate) fn known_flag(traits: &Traits, name: &str) -> Option<&'static Flag> {
    flags_of(traits).find(|flag| flag.name == name)
}

/// The flags in one word, such as the two in `-rf`.
fn flags(traits: &Traits, word: &str) -> Vec<String> {
    let letters = &word[1..];
    let is_group = (1..=4).contains(&letters.len())
        && letters.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if !is_group || is_in("find go java", program(traits).unwrap_or_default()) {
        return vec![word.to_owned()];
    }
    let name = |letter| {
        flags_of(traits)
            .find(|flag| flag.letters.contains(letter))
            .map_or_else(|| format!("-{letter}"), |flag| flag.name.to_owned())
    };
    letters.chars().map(name).collect()
}

pub(super) fn is_routine(traits: &Traits) -> bool {
    let program = program(traits).unwrap_or_default();
    let last_word = subcommand(traits).and_then(|name| name.rsplit(' ').next()).unwrap_or(program);
    is_in(known::LOOKS, program)
        || is_in(known::LOOKING_SUBCOMMANDS, last_word)
        || is_in(known::EVERYDAY, last_word)
}

/// The traits that the phrase names, if it is about this command.
pub(super) fn named(deed: &Deed, phrase: &Phrase) -> Option<Traits> {
    let terms: Vec<&Term> = phrase.content().collect();
    let names: Vec<Traits> = terms
        .iter()
        .map(|term| {
            deed.traits.iter().filter(|one| names(term, one, &deed.traits)).cloned().collect()
        })
        .collect();
    let is_head = |one: &Trait| {
        matches!(one, Trait::Program(_) | Trait::Subcommand(_) | Trait::Sudo | Trait::PipedToShell)
    };
    let paraphrases = |term: &Term| {
        let heads = [deed.program(), subcommand(&deed.traits)];
        known::PARAPHRASES.iter().any(|(of, words)| {
            heads.iter().flatten().any(|head| is_in(of, head)) && term.is_any(words)
        })
    };
    let is_explained = |index: usize| !names[index].is_empty() || paraphrases(terms[index]);
    let explained = (0..terms.len()).filter(|&index| is_explained(index)).count();

    let mut is_about_it = false;
    for (index, term) in terms.iter().enumerate() {
        if !is_explained(index) {
            if names_another_command(term, deed) {
                return None;
            }
            continue;
        }
        let is_english =
            term.is_any(known::ENGLISH) && !term.is_name && explained == 1 && terms.len() > 1;
        // In "don't commit secrets" and "never run git reset", the next word is what matters.
        let has_other_object = terms.get(index + 1).is_some_and(|next| {
            !is_explained(index + 1)
                && !next.is_any(known::VAGUE_OBJECTS)
                && follows_directly(phrase, term, next)
        });
        let is_telling = |one: &Trait| match one {
            Trait::Flag(name) => {
                term.text.starts_with('-')
                    || explained > 1
                    || (one.is_destructive(&deed.traits) && !has_other_object)
                    || (name.len() > 2 && term.is(name) && !has_other_object)
            }
            Trait::Word(_) | Trait::Operand(_) => {
                !deed.is_routine()
                    && (one.is_destructive(&deed.traits) || term.text.contains(['.', '/', '-']))
            }
            _ => is_head(one) && !is_english && !has_other_object,
        };
        is_about_it |= names[index].iter().any(is_telling)
            || (paraphrases(term) && !has_other_object && (explained > 1 || deed.is_suspect()));
    }
    let all: Traits = names.into_iter().flatten().collect();
    is_about_it.then_some(all)
}

fn follows_directly(phrase: &Phrase, term: &Term, next: &Term) -> bool {
    let after = phrase.terms.iter().skip_while(|other| !std::ptr::eq(*other, term)).skip(1);
    after
        .take_while(|other| !std::ptr::eq(*other, next))
        .all(|between| is_in("the a an my our any new", &between.text))
}

/// A flag or a branch that this command lacks, as in "never force push" after a plain push.
fn names_another_command(term: &Term, deed: &Deed) -> bool {
    let has_operands = deed.traits.iter().any(|one| matches!(one, Trait::Operand(_)));
    (term.text.starts_with('-') && term.text.len() > 1)
        || term.is_any("force amend globally sudo")
        || (is_in("main master prod production", &term.text) && has_operands && !deed.is_suspect())
}

fn names(term: &Term, one: &Trait, traits: &Traits) -> bool {
    let is_flag = term.text.starts_with('-');
    let is_compound_of =
        |name: &str| !is_flag && term.text.contains(['-', '\'']) && term.is_any(name);
    match one {
        Trait::Sudo => term.is_any("sudo root superuser"),
        Trait::PipedToShell => term.is_any("pipe |") || term.text.contains('|'),
        Trait::Program(name) => {
            let short = name.trim_end_matches('3').trim_end_matches(".sh");
            !is_flag
                && (term.is(name)
                    || term.is(short)
                    || term.text.ends_with(&format!("/{name}"))
                    || is_compound_of(short))
        }
        Trait::Subcommand(name) => {
            !is_flag
                && name
                    .split(' ')
                    .any(|word| word != "-m" && (term.is(word) || is_compound_of(word)))
        }
        Trait::Flag(name) if is_flag => {
            let is_spelled = |spelling: &str| flags(traits, spelling).contains(name);
            is_spelled(&term.text)
                || is_spelled(&term.text.to_uppercase())
                || term.text.eq_ignore_ascii_case(name)
        }
        Trait::Flag(name) => {
            (name.len() > 2 && term.is(name))
                || known_flag(traits, name).is_some_and(|flag| term.is_any(flag.words))
        }
        Trait::Operand(text) => term.is(text) || (text == "." && term.is_any("everything")),
        Trait::Prefix(text) => term.text.contains('/') && term.is(text),
        Trait::Word(word) => {
            let is_production = |text: &str| is_in("prod production", text);
            term.is(word)
                || (is_production(word) && is_production(&term.text))
                || (word == "co-authored-by" && term.is_any("author coauthor trailer attribution"))
        }
        _ => false,
    }
}
