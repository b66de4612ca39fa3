//! The texts that the `runs` operator tries for one shell line.

use heeler_shell::{Fault, SimpleCommand, Word};

/// Later stages of a longer pipeline are not joined to its first.
const MAX_STAGES: usize = 8;

/// Words are joined by one space. White space inside a word becomes a tab, so that a pattern
/// can tell `git commit -m "drop --force"` from a real flag.
#[derive(Debug, Default)]
pub(crate) struct Forms {
    /// Each command, with and without its wrappers.
    plain: Vec<String>,
    assigning: Vec<String>,
    redirected: Vec<String>,
    piped: Vec<String>,
    /// The limit that kept part of the line from being read.
    pub(super) limit: Option<Fault>,
}

impl Forms {
    pub(crate) fn of(line: &str) -> Self {
        let line = heeler_shell::parse(line);
        // What the grammar rejects, the shell mostly rejects too; the rest was still read.
        let mut forms =
            Self { limit: line.fault.filter(|fault| *fault != Fault::Syntax), ..Self::default() };
        for command in &line.commands {
            let bare = joined(command.unwrapped_words());
            for layer in command.layers() {
                forms.plain.push(joined(layer));
                if let Some(name) = layer.first().filter(|name| name.text.contains('/')) {
                    forms.plain.push(with_arguments(&name.text, &layer[1..]));
                }
            }
            if command.program() == Some("git")
                && command.arguments().first().is_some_and(|word| word.text.starts_with('-'))
            {
                forms.plain.push(with_arguments("git", without_git_options(command.arguments())));
            }
            if command.written.split(' ').next().is_some_and(|first| first.contains('=')) {
                forms.assigning.push(command.written.clone());
            }
            for redirect in &command.redirects {
                forms
                    .redirected
                    .push(format!("{bare} {} {}", redirect.operator, redirect.target.text));
            }
            let mut pipeline = bare;
            let upstream = |stage: &&SimpleCommand| line.commands.get(stage.piped_from?);
            for stage in std::iter::successors(upstream(&command), upstream).take(MAX_STAGES - 1) {
                pipeline = format!("{} | {pipeline}", joined(stage.unwrapped_words()));
                forms.piped.push(pipeline.clone());
            }
        }
        forms
    }

    /// Pipes, redirections and assignments are shown only to a pattern that asks about them.
    pub(super) fn for_pattern(&self, pattern: &str) -> impl Iterator<Item = &str> {
        let syntax = pattern.replace("(?<", "").replace("(?=", "");
        let extras = [
            (&self.piped, syntax.contains(r"\|") || syntax.contains("[|]")),
            (&self.redirected, syntax.contains(['<', '>'])),
            (&self.assigning, syntax.contains('=')),
        ];
        let extras = extras.into_iter().filter(|(_, wanted)| *wanted).flat_map(|(forms, _)| forms);
        self.plain.iter().chain(extras).map(String::as_str)
    }
}

/// Skips what stands between `git` and its command, such as `-C folder`.
pub(crate) fn without_git_options(mut arguments: &[Word]) -> &[Word] {
    while let Some(option) = arguments.first().filter(|word| word.text.starts_with('-')) {
        let takes_value = matches!(
            option.text.as_str(),
            "-C" | "-c" | "--git-dir" | "--work-tree" | "--namespace"
        );
        arguments = arguments.get(1 + usize::from(takes_value)..).unwrap_or_default();
    }
    arguments
}

fn joined(words: &[Word]) -> String {
    words.split_first().map_or_else(String::new, |(name, rest)| {
        with_arguments(name.program().unwrap_or(&name.text), rest)
    })
}

fn with_arguments(program: &str, arguments: &[Word]) -> String {
    let words = std::iter::once(program).chain(arguments.iter().map(|word| word.text.as_str()));
    words.map(|word| word.replace([' ', '\n'], "\t")).collect::<Vec<_>>().join(" ")
}
