//! The files that an `apply_patch` call changes.

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Change {
    /// Its path, and the new one if it is moved.
    pub(super) paths: Vec<String>,
    pub(super) is_new: bool,
    pub(super) added: String,
    pub(super) removed: String,
}

pub(super) const OPENING: &str = "*** Begin Patch";

pub(super) fn changes(patch: &str) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    for line in patch.lines() {
        let header =
            line.trim_start().strip_prefix("*** ").and_then(|header| header.split_once(": "));
        match (header, changes.last_mut()) {
            (Some((verb @ ("Add File" | "Update File" | "Delete File"), path)), _) => {
                changes.push(Change {
                    paths: vec![path.trim().to_owned()],
                    is_new: verb == "Add File",
                    ..Change::default()
                });
            }
            (Some(("Move to", path)), Some(change)) => change.paths.push(path.trim().to_owned()),
            (_, Some(change)) => {
                let (side, text) = match line.split_at_checked(1) {
                    Some(("+", text)) => (&mut change.added, text),
                    Some(("-", text)) => (&mut change.removed, text),
                    _ => continue,
                };
                side.extend([text, "\n"]);
            }
            (_, None) => {}
        }
    }
    for change in &mut changes {
        change.added.pop();
        change.removed.pop();
    }
    changes
}

/// One file of a patch that Codex applied from a script, as its history keeps it.
pub(super) fn recorded(path: &str, change: &serde_json::Value) -> Change {
    let text = |key| change[key].as_str().unwrap_or_default();
    let lines = |mark| {
        text("unified_diff")
            .lines()
            .filter_map(|line| line.strip_prefix(mark))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let is_new = change["type"] == "add";
    Change {
        paths: [path].into_iter().chain(change["move_path"].as_str()).map(str::to_owned).collect(),
        is_new,
        added: if is_new { text("content").to_owned() } else { lines('+') },
        removed: lines('-'),
    }
}
