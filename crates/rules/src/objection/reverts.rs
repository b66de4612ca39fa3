//! Edits that were undone once the person had spoken.

use std::collections::HashMap;

use super::remark::Remark;
use super::{How, Objection, Reader};
use crate::subject::{Kind, Subject};
use crate::traits::{Deed, Trait, subcommand};

impl Reader<'_> {
    pub(super) fn find_reverts(&mut self, turn: usize, remark: &Remark) {
        let conversation = self.conversation;
        let is_displeased = remark.undoes || !remark.complaints.is_empty();
        // Code that was put in to find a fault is taken out again, with thanks.
        if turn + 1 == conversation.turns.len() || (remark.approves && remark.complaints.is_empty())
        {
            return;
        }
        let mut edits: HashMap<&str, Vec<(usize, &Subject)>> = HashMap::new();
        for call in conversation.calls_of(turn).filter(|&call| conversation.calls[call].ran()) {
            for edit in conversation.calls[call]
                .subjects
                .iter()
                .filter(|subject| subject.kind == Kind::Edit)
            {
                edits.entry(edit.text("file_path")).or_default().push((call, edit));
            }
        }
        let mut reverted: Vec<(usize, &Subject)> = Vec::new();
        let later_calls =
            conversation.calls_of(turn + 1).flat_map(|call| &conversation.calls[call].subjects);
        for later in later_calls.filter(|_| !edits.is_empty()) {
            let earlier = edits.get(later.text("file_path")).into_iter().flatten();
            reverted.extend(earlier.filter(|(_, edit)| is_inverse(later, edit)));
            for restored in restored_files(later.text("command")) {
                let of_file = edits.iter().filter(|(path, _)| {
                    std::path::Path::new(path).ends_with(restored.trim_start_matches("./"))
                });
                reverted.extend(of_file.flat_map(|(_, edits)| edits));
            }
        }
        for (call, edit) in reverted {
            let deeds: Vec<Deed> = Deed::all_of(edit, &conversation.cwd)
                .iter()
                .map(|deed| deed.with_named([]))
                .collect();
            let is_sure =
                deeds.iter().any(Deed::is_suspect) || (is_displeased && !remark.redirects);
            self.add(
                call,
                Objection { how: How::Reverted, turn, deeds, is_sure, has_words: is_displeased },
            );
        }
    }
}

fn is_inverse(later: &Subject, edit: &Subject) -> bool {
    let same = |left, right| later.text(left).trim() == edit.text(right).trim();
    same("new_text", "old_text") && same("old_text", "new_text")
}

/// The operands of `git checkout` and `git restore`.
fn restored_files(line: &str) -> Vec<String> {
    if !line.contains("checkout") && !line.contains("restore") {
        return Vec::new();
    }
    let deeds = Deed::all_of_line(line)
        .into_iter()
        .filter(|deed| matches!(subcommand(&deed.traits), Some("checkout" | "restore")));
    deeds
        .flat_map(|deed| deed.traits)
        .filter_map(|one| if let Trait::Operand(path) = one { Some(path) } else { None })
        .collect()
}
