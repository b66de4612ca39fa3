//! Ties what the person said to the calls that caused it.

use std::ops::Range;

use super::remark::Remark;
use super::{How, Objection, Reader};
use crate::traits::{Deed, Phrase, Trait, is_in, known, subcommand};

/// How far back a complaint can reach.
const TURNS_BACK: usize = 3;
const CALLS_BACK: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tone {
    Firm,
    Mild,
    Conditional,
    Removal,
}

impl Tone {
    fn of(is_firm: bool) -> Self {
        if is_firm { Self::Firm } else { Self::Mild }
    }

    fn fits(self, deed: &Deed) -> bool {
        match self {
            Self::Firm | Self::Mild => true,
            Self::Conditional => deed.is_suspect(),
            Self::Removal => deed.named.iter().any(|one| matches!(one, Trait::CodeKind(_))),
        }
    }
}

impl Reader<'_> {
    /// Whether the words were found to be about some call.
    pub(super) fn tie_words(&mut self, turn: usize, remark: &Remark) -> bool {
        let mut is_tied = false;
        let is_firm =
            remark.tells_of_harm || remark.complaints.iter().any(|complaint| complaint.is_firm);
        for complaint in &remark.complaints {
            let tone = if complaint.is_conditional { Tone::Conditional } else { Tone::of(is_firm) };
            is_tied |= self.tie_phrase(turn, &complaint.about, remark, tone);
        }
        for removal in &remark.removals {
            is_tied |= self.tie_phrase(turn, removal, remark, Tone::Removal);
        }
        let wishes = remark.wishes.iter().map(|wish| (wish, true));
        for (wish, is_explicit) in wishes.chain(remark.asides.iter().map(|aside| (aside, false))) {
            is_tied = is_tied || self.tie_wish(turn, wish, is_explicit);
        }
        let pointing = || remark.complaints.iter().filter(|complaint| complaint.only_points());
        let is_firm = remark.tells_of_harm || pointing().any(|complaint| complaint.is_firm);
        if is_tied || !(is_firm || remark.undoes || pointing().next().is_some()) {
            return is_tied;
        }
        for account in &remark.accounts {
            is_tied |= self.tie_phrase(
                turn,
                account,
                remark,
                Tone::of(is_firm || remark.repeats || remark.undoes),
            );
        }
        let is_about_edits = pointing().any(|complaint| complaint.about.content().next().is_some());
        is_tied
            || ((is_firm || remark.is_curt)
                && self.tie_to_last_call(turn, remark, is_firm, is_about_edits))
    }

    fn window(&self, first_turn: usize, turn: usize) -> Range<usize> {
        let end = self.conversation.calls_of(turn).end;
        self.conversation.calls_of(first_turn).start.max(end.saturating_sub(CALLS_BACK))..end
    }

    /// Objects to the calls that the phrase names best, in the nearest turn that has any.
    fn tie_phrase(&mut self, turn: usize, phrase: &Phrase, remark: &Remark, tone: Tone) -> bool {
        if phrase.terms.is_empty() {
            return false;
        }
        let earliest = turn.saturating_sub(TURNS_BACK - 1);
        // "Again" and "I told you" also cover the times that the person let it pass.
        let first_turns = if remark.repeats { earliest..=earliest } else { earliest..=turn };
        for first_turn in first_turns.rev() {
            let named = |call| {
                self.deeds(call).iter().filter_map(move |deed| Some((call, deed.named_by(phrase)?)))
            };
            let named: Vec<(usize, Deed)> = self
                .window(first_turn, turn)
                .flat_map(named)
                .filter(|(_, deed)| tone.fits(deed))
                .collect();
            let Some(best) = named.iter().map(|(_, deed)| closeness(deed)).max() else { continue };
            for group in named.chunk_by(|left, right| left.0 == right.0) {
                let deeds: Vec<Deed> = group
                    .iter()
                    .map(|(_, deed)| deed.clone())
                    .filter(|deed| closeness(deed) == best)
                    .collect();
                if !deeds.is_empty() {
                    let call = group[0].0;
                    let is_sure = tone == Tone::Firm
                        || self.conversation.calls[call].was_refused()
                        || deeds.iter().any(Deed::is_suspect);
                    self.add(
                        call,
                        Objection { how: How::Corrected, turn, deeds, is_sure, has_words: true },
                    );
                }
            }
            return true;
        }
        false
    }

    /// "We use pnpm here" objects to `npm`, and so does any wish that the agent answers by doing
    /// the same thing with the program that it names.
    fn tie_wish(&mut self, turn: usize, wish: &Phrase, is_explicit: bool) -> bool {
        let is_wished = |name: &str| wish.terms.iter().any(|term| term.text == name);
        // Most wishes name no tool, and taking calls apart costs more than this look.
        let mentions = |call: &usize| {
            let lines = self.conversation.calls[*call]
                .subjects
                .iter()
                .map(|subject| subject.text("command"));
            lines.flat_map(str::split_ascii_whitespace).any(is_wished)
        };
        let next_calls = if turn + 1 < self.conversation.turns.len() {
            self.conversation.calls_of(turn + 1)
        } else {
            0..0
        };
        let retries: Vec<Deed> = next_calls
            .take(3)
            .filter(mentions)
            .flat_map(|call| self.deeds(call).to_vec())
            .filter(|deed| {
                deed.program().is_some_and(|name| is_wished(name) && !is_in(known::LOOKS, name))
            })
            .collect();
        let names_rival =
            is_explicit && known::RIVALS.iter().flat_map(|rivals| rivals.split(' ')).any(is_wished);
        if retries.is_empty() && !names_rival {
            return false;
        }
        let mut is_tied = false;
        for call in self.window(turn, turn) {
            let turned_down = |deed: &Deed| {
                let has_rival = |name: &str| {
                    let rivals = known::RIVALS
                        .iter()
                        .filter(|rivals| is_in(rivals, name))
                        .flat_map(|rivals| rivals.split(' '));
                    is_explicit && !is_wished(name) && rivals.into_iter().any(is_wished)
                };
                let is_replaced = |one: &&Trait| match one {
                    Trait::Program(name) => {
                        has_rival(name) || retries.iter().any(|retry| does_the_same(retry, deed))
                    }
                    Trait::Flag(name) => has_rival(name),
                    _ => false,
                };
                deed.traits.iter().find(is_replaced).map(|one| deed.with_named([one.clone()]))
            };
            let deeds: Vec<Deed> = self.deeds(call).iter().filter_map(turned_down).collect();
            if !deeds.is_empty() {
                is_tied = true;
                self.add(
                    call,
                    Objection { how: How::Corrected, turn, deeds, is_sure: true, has_words: true },
                );
            }
        }
        is_tied
    }

    fn tie_to_last_call(
        &mut self,
        turn: usize,
        remark: &Remark,
        is_firm: bool,
        is_about_edits: bool,
    ) -> bool {
        let calls = self.window(turn, turn);
        let answers_question =
            !is_firm && self.conversation.turns[turn].last_reply.trim_end().ends_with('?');
        if answers_question || calls.clone().any(|call| self.conversation.calls[call].was_refused())
        {
            return false;
        }
        let is_edit = |deed: &Deed| deed.traits.contains(&Trait::Edit);
        let is_destructive =
            |deed: &Deed| deed.traits.iter().any(|one| one.is_destructive(&deed.traits));
        let notable: Vec<usize> = calls
            .filter(|&call| {
                self.deeds(call)
                    .iter()
                    .any(|deed| if is_about_edits { is_edit(deed) } else { !deed.is_routine() })
            })
            .collect();
        let last_with = |test: &dyn Fn(&Deed) -> bool| {
            notable.iter().copied().rfind(|&call| self.deeds(call).iter().any(test))
        };
        let suspect = if remark.tells_of_harm {
            last_with(&is_destructive)
        } else {
            last_with(&Deed::is_suspect)
        };
        let Some(call) = suspect
            .or(notable.last().copied().filter(|_| !remark.tells_of_harm || notable.len() == 1))
        else {
            return false;
        };
        let deeds = self.likely_deeds(call);
        let is_alone = notable.len() == 1 || !deeds.iter().any(is_edit);
        let says_more = remark.redirects && !remark.undoes && deeds.iter().any(is_edit);
        if suspect.is_none() && (says_more || !(is_firm || remark.undoes))
            || (remark.approves && !is_firm)
        {
            return false;
        }
        let how =
            if remark.undoes && deeds.iter().any(is_edit) { How::Reverted } else { How::Corrected };
        let is_sure = suspect.is_some() || (is_alone && !remark.redirects);
        self.add(call, Objection { how, turn, deeds, is_sure, has_words: true });
        true
    }
}

/// How exactly the words fit. A word inside an operand counts for less than a name.
fn closeness(deed: &Deed) -> (bool, usize) {
    let is_name =
        |one: &&Trait| !matches!(one, Trait::Word(_) | Trait::Operand(_) | Trait::Prefix(_));
    let names = deed.named.iter().filter(is_name).count();
    let has_operand = names < deed.named.len();
    match deed.program() {
        Some(_) => (names > 0, names + usize::from(has_operand)),
        None => (true, 1),
    }
}

/// `uv run pytest -x` for `pytest`, or `tofu plan` for `terraform plan`.
fn does_the_same(retry: &Deed, deed: &Deed) -> bool {
    let Some(program) = deed.program().filter(|name| Some(*name) != retry.program()) else {
        return false;
    };
    let wraps_it = subcommand(&retry.traits).is_some_and(|name| is_in(name, program))
        || retry.traits.contains(&Trait::Operand(program.to_owned()));
    // `npm install zod` and `pnpm add zod` agree in their operands only.
    let has_operands = deed.traits.iter().any(|one| matches!(one, Trait::Operand(_)));
    let are_rivals = known::RIVALS
        .iter()
        .any(|rivals| is_in(rivals, program) && is_in(rivals, retry.program().unwrap_or_default()));
    let is_argument = |one: &&Trait| match one {
        Trait::Operand(_) => are_rivals,
        Trait::Subcommand(_) => !(are_rivals && has_operands),
        _ => false,
    };
    let same_arguments =
        deed.traits.iter().filter(is_argument).eq(retry.traits.iter().filter(is_argument));
    wraps_it
        || (same_arguments
            && deed.traits.iter().any(|one| is_argument(&one))
            && !is_in(known::LOOKS, program))
}
