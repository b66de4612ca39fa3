//! The branch that a folder has checked out, read without running git.

use std::path::Path;

use heeler_model::text::clean_line;

use crate::file;

pub(crate) fn branch(folder: &Path) -> Option<String> {
    let read = |path: &Path| String::from_utf8(file::read_small(path).ok()?).ok();
    let dot_git = folder.ancestors().map(|above| above.join(".git")).find(|path| path.exists())?;
    // In a linked worktree, `.git` is a file that names the real folder.
    let head = read(&dot_git.join("HEAD")).or_else(|| {
        let git_dir = dot_git.parent()?.join(read(&dot_git)?.strip_prefix("gitdir:")?.trim());
        read(&git_dir.join("HEAD"))
    })?;
    Some(clean_line(head.strip_prefix("ref: refs/heads/")?, 200))
}
