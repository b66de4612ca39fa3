//! Works out every edit, then makes them.

use std::fs;
use std::path::Path;

use heeler_model::Provider;

use crate::json::Json;
use crate::receipt::{Empties, Receipt, WHOLE_FILE};
use crate::text_file::{self, FolderLock};
use crate::{Binary, Error, Hosts, Part, Target, embedded, hooks, mcp};

#[derive(Clone, Debug)]
pub enum Goal {
    /// A guard that is on stays on, so that an upgrade never turns it off.
    Install {
        binary: Binary,
        guard: bool,
    },
    RemoveGuard,
    Remove,
}

/// One file's text before and after. `None` is no file.
#[derive(Debug)]
pub struct Change {
    pub target: Target,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

pub struct Plan<'a> {
    pub(crate) hosts: &'a Hosts,
    pub(crate) goal: Goal,
    /// One for each target, also where nothing changes.
    pub changes: Vec<Change>,
}

impl<'a> Plan<'a> {
    /// Writes nothing.
    pub fn new(hosts: &'a Hosts, targets: Vec<Target>, goal: Goal) -> Result<Self, Error> {
        let mut receipt = Receipt::load(&hosts.dirs);
        let changes = targets.iter().map(|target| Change::new(target, &goal, &mut receipt));
        Ok(Self { hosts, changes: changes.collect::<Result<_, _>>()?, goal })
    }

    pub fn apply(&self) -> Result<(), Error> {
        if let Goal::Install { binary, .. } = &self.goal {
            binary.refresh_copy().map_err(Error::at(&binary.path))?;
        }
        let mut receipt = Receipt::load(&self.hosts.dirs);
        let mut changes = self.changes.iter().filter(|change| !change.is_empty());
        let applied = changes.try_for_each(|change| self.apply_to(&change.target, &mut receipt));
        // Without it, uninstalling merely removes an empty container that the user had.
        let _ = receipt.save(&self.hosts.dirs);
        if matches!(self.goal, Goal::Remove) {
            self.remove_unused_copy();
        }
        applied
    }

    fn apply_to(&self, target: &Target, receipt: &mut Receipt) -> Result<(), Error> {
        let path = &target.path;
        let is_locked = *path == self.hosts.claude_state;
        let _lock =
            is_locked.then(|| FolderLock::take(path)).transpose().map_err(Error::at(path))?;
        // A running host may have changed the file since the plan was made.
        match Change::new(target, &self.goal, receipt)?.after {
            Some(text) => text_file::write(path, &text).map_err(Error::at(path))?,
            None => {
                fs::remove_file(path).map_err(Error::at(path))?;
                let root = self.hosts.folder(target.provider);
                let folders = path.ancestors().skip(1);
                let mut made =
                    folders.take_while(|folder| folder.starts_with(root) && *folder != root);
                let _ = made.try_for_each(fs::remove_dir);
            }
        }
        if matches!(self.goal, Goal::Remove) {
            receipt.of(path).clear();
        }
        Ok(())
    }

    /// The runtimes share the copy, so it goes only when heeler leaves all of them.
    fn remove_unused_copy(&self) {
        let covers =
            |provider| self.changes.iter().any(|change| change.target.provider == provider);
        let copy = Binary::copy_path(&self.hosts.dirs);
        if Provider::RUNTIMES.into_iter().all(covers) && fs::remove_file(&copy).is_ok() {
            let _ = copy.parent().map(fs::remove_dir);
        }
    }
}

impl Change {
    fn new(target: &Target, goal: &Goal, receipt: &mut Receipt) -> Result<Self, Error> {
        let path = &target.path;
        let before = text_file::read(path).map_err(Error::at(path))?;
        let after = match target.part {
            Part::Plugin => embedded::edit_opencode_plugin(before.as_deref(), goal),
            Part::Commands => embedded::edit(before.as_deref(), target.text, goal),
            Part::Hooks | Part::Mcp => {
                edit_settings(target, before.as_deref(), goal, receipt.of(path))
            }
        };
        let change =
            Self { target: target.clone(), after: after.map_err(Error::at(path))?, before };
        if !change.is_empty() {
            text_file::check_writable(path, change.after.as_deref().unwrap_or_default())
                .map_err(Error::at(path))?;
        }
        Ok(change)
    }

    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }

    pub fn action(&self) -> &'static str {
        match (&self.before, &self.after) {
            _ if self.is_empty() => "unchanged",
            (None, _) => "created",
            (_, None) => "removed",
            _ => "changed",
        }
    }

    /// A unified diff with one line of context, because these files also hold keys.
    pub fn diff(&self) -> String {
        let path = self.target.path.to_string_lossy();
        let [(old_name, old), (new_name, new)] = [&self.before, &self.after]
            .map(|text| text.as_deref().map_or(("/dev/null", ""), |text| (&path, text)));
        let lines = similar::TextDiff::from_lines(old, new);
        lines.unified_diff().context_radius(1).header(old_name, new_name).to_string()
    }
}

fn edit_settings(
    target: &Target,
    before: Option<&str>,
    goal: &Goal,
    empties: &mut Empties,
) -> Result<Option<String>, String> {
    let is_toml = (target.provider, target.part) == (Provider::Codex, Part::Mcp);
    let after = text_file::edit_plain(before.unwrap_or_default(), |text| {
        if is_toml {
            return mcp::edit_codex(text, goal);
        }
        let mut document = Json::new(text, empties);
        match target.part {
            Part::Hooks => hooks::edit(&mut document, target.provider, goal)?,
            _ => mcp::edit_claude(&mut document, goal)?,
        }
        // Reading the result back guards the user's file against a fault in the splicing.
        document.get(&["hooks"]).map(|_| document.text)
    })?;
    if after == before.unwrap_or_default() {
        return Ok(before.map(str::to_owned));
    }
    if let Some(blank) = before.filter(|text| is_blank(text)) {
        empties.insert(WHOLE_FILE.into(), blank.to_owned());
    }
    Ok(match empties.get(WHOLE_FILE) {
        _ if !is_blank(&after) => Some(after),
        Some(blank) => Some(blank.clone()),
        None if Path::is_symlink(&target.path) => Some(if is_toml { "" } else { "{}\n" }.into()),
        None => None,
    })
}

fn is_blank(text: &str) -> bool {
    text.trim_start_matches(text_file::BOM).trim().is_empty()
}
