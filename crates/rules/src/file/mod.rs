//! Finds and reads the rule files that apply in a folder.

mod front_matter;
mod lint;
mod parse;
#[cfg(test)]
mod tests;

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use heeler_state::{Dirs, is_shared, open_file, read_text};
use serde::Serialize;

pub(crate) use self::parse::parse;
use crate::Rule;

const MAX_FILE_BYTES: u64 = 64 * 1024;
const MAX_FILES_IN_FOLDER: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The rule is not enforced, or not always.
    Error,
    /// The rule is enforced, but may not do what was meant.
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{}:{line}: {message}", path.display())]
pub struct Fault {
    pub level: Level,
    pub path: PathBuf,
    pub line: usize,
    pub message: String,
}

impl Fault {
    pub(crate) fn new(level: Level, path: &Path, line: usize, message: String) -> Self {
        Self { level, path: path.to_owned(), line, message }
    }
}

#[derive(Debug, Default)]
pub struct RuleSet {
    /// The nearest folder's first. Disabled rules are included.
    pub rules: Vec<Rule>,
    pub faults: Vec<Fault>,
}

impl RuleSet {
    /// The rules in every `.claude` folder at or above `cwd`, and the user's.
    pub fn load(cwd: &Path, dirs: &Dirs) -> Self {
        Self::load_above(&[cwd], dirs)
    }

    pub(crate) fn load_above(starts: &[&Path], dirs: &Dirs) -> Self {
        let mut set = Self::default();
        let mut seen = Vec::new();
        let of_projects =
            starts.iter().flat_map(|start| start.ancestors()).map(|folder| folder.join(".claude"));
        // The user's folder is read under its own path, even if a project's is a link to it.
        for folder in [dirs.claude.clone()].into_iter().chain(of_projects) {
            let Ok(metadata) = fs::metadata(&folder) else { continue };
            let identity = (metadata.dev(), metadata.ino());
            let is_foreign = folder.parent().is_some_and(|parent| {
                let is_own_start = starts.contains(&parent)
                    && metadata.uid() == rustix::process::geteuid().as_raw();
                folder != dirs.claude && !is_own_start && is_shared(parent)
            });
            if metadata.is_dir() && !seen.contains(&identity) && !is_foreign {
                seen.push(identity);
                set.read_folder(&folder);
                if folder == dirs.claude {
                    set.rules.iter_mut().for_each(|rule| rule.is_the_users = true);
                }
            }
        }
        let of_user = set.rules.iter().take_while(|rule| rule.is_the_users).count();
        set.rules.rotate_left(of_user);
        set
    }

    /// These files whatever their names, such as a draft.
    pub fn of_files(paths: &[PathBuf]) -> Self {
        let mut set = Self::default();
        paths.iter().for_each(|path| set.read_file(path));
        set
    }

    /// A draft that is not in a file yet.
    pub fn of_text(text: &str, label: &Path) -> Self {
        let mut faults = Vec::new();
        Self { rules: parse(text, label, &mut faults).into_iter().collect(), faults }
    }

    /// Also compiles every pattern and looks for likely mistakes, which a hook has no time for.
    pub fn checked(mut self) -> Self {
        self.faults.extend(self.rules.iter().flat_map(lint::faults));
        self.faults.sort_by(|left, right| (&left.path, left.line).cmp(&(&right.path, right.line)));
        self
    }

    pub fn errors(&self) -> impl Iterator<Item = &Fault> {
        self.faults.iter().filter(|fault| fault.level == Level::Error)
    }

    fn read_folder(&mut self, folder: &Path) {
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries,
            Err(error) => {
                return self.refuse(folder, format!("the folder cannot be read: {error}"));
            }
        };
        let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        paths.sort_unstable_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        let mut count = 0;
        for path in paths {
            if name_in(&path).is_some() {
                count += 1;
                if count > MAX_FILES_IN_FOLDER {
                    return self.refuse(&path, format!("a folder may hold {MAX_FILES_IN_FOLDER} rules, and the rest are not read"));
                }
                self.read_file(&path);
            } else if is_misnamed(&path) {
                self.refuse(
                    &path,
                    "the file is not read, because a rule is named hookify.NAME.local.md".into(),
                );
            }
        }
    }

    fn read_file(&mut self, path: &Path) {
        match read(path) {
            Ok(text) => self.rules.extend(parse(&text, path, &mut self.faults)),
            Err(error) => self.refuse(path, format!("the file cannot be read: {error}")),
        }
    }

    fn refuse(&mut self, path: &Path, message: String) {
        self.faults.push(Fault::new(Level::Error, path, 1, message));
    }
}

fn name_in(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    let (prefix, rest) = name.split_at_checked("hookify.".len())?;
    let (name, suffix) = rest.split_at_checked(rest.len().checked_sub(".local.md".len())?)?;
    (prefix.eq_ignore_ascii_case("hookify.") && suffix.eq_ignore_ascii_case(".local.md"))
        .then_some(name)
}

/// A file that was meant as a rule. An editor's backup, or one put aside by its ending, was not.
fn is_misnamed(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_put_aside = ["~", ".bak", ".orig", ".old", ".off", ".disabled", ".example", ".swp", "#"]
        .iter()
        .any(|ending| name.ends_with(ending));
    if is_put_aside || name.starts_with("._") || name == "claude.md" {
        return false;
    }
    let reads_as_rule = || {
        let has_key = |document: &front_matter::Document, keys: &[&str]| {
            document.entries.iter().any(|entry| keys.contains(&&*entry.key))
        };
        read(path).is_ok_and(|text| {
            front_matter::split(&text).is_ok_and(|document| {
                has_key(&document, &["event"]) && has_key(&document, &["pattern", "conditions"])
            })
        })
    };
    (name.contains("hookify") && path.is_file()) || (name.ends_with(".md") && reads_as_rule())
}

fn read(path: &Path) -> io::Result<String> {
    read_text(open_file(path)?, MAX_FILE_BYTES)
}
