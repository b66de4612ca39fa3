//! Finds recordings, and tells which runtime wrote a file.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use heeler_model::{Problem, Provider};
use jiff::Timestamp;
use serde_json::Value;

use super::{Child, Recording};
use crate::claude::registry::{WHOLE_NAME_BYTES, folder_name};
use crate::codex::{Meta, files};
use crate::jsonl::MAX_LINE_BYTES;
use crate::opencode::database::Database;
use crate::{Sources, file};

const MAX_FOLDER_DEPTH: usize = 16;
/// A transcript names its session within its first few rows.
const ROWS_TO_SNIFF: usize = 64;

/// The sessions in these files and folders, newest first.
pub fn find(paths: &[PathBuf]) -> (Vec<Recording>, Vec<Problem>) {
    let mut search = Search::default();
    for path in paths {
        match path.is_dir() {
            true => search.folder(path, 0),
            false => search.named_file(path),
        }
    }
    search.finish()
}

/// The runtimes' own sessions that ran at or below `project` and changed at or after `since`,
/// newest first.
pub fn recent(
    sources: &Sources,
    project: Option<&Path>,
    since: Option<Timestamp>,
) -> (Vec<Recording>, Vec<Problem>) {
    let mut search = Search { project, since, ..Search::default() };
    let prefix = project.map(|folder| folder_name(&folder.to_string_lossy())).unwrap_or_default();
    let prefix = &prefix[..prefix.len().min(WHOLE_NAME_BYTES)];
    for (provider, folder) in sources.folders() {
        let folders = match provider {
            Provider::Claude => {
                let mut projects = file::list(&folder.join("projects")).unwrap_or_default();
                projects.retain(|project| file::name(project).starts_with(prefix));
                projects
            }
            Provider::Codex => files::all_day_folders(folder),
            Provider::Opencode | Provider::Process => vec![folder.to_owned()],
        };
        let mut files: Vec<_> =
            folders.iter().flat_map(|it| file::list(it).unwrap_or_default()).collect();
        // A database's own time is that of its last checkpoint, so its rows are asked instead.
        files.retain(|path| is_database(path) || (is_lines(path) && file::modified(path) >= since));
        files.iter().for_each(|path| search.file(path));
    }
    search.finish()
}

#[derive(Default)]
struct Search<'a> {
    project: Option<&'a Path>,
    since: Option<Timestamp>,
    seen: BTreeSet<PathBuf>,
    recordings: Vec<Recording>,
    /// Codex's sub-agents, each also as a recording of its own in case its root is not found.
    children: Vec<(Meta, Recording)>,
    problems: Vec<Problem>,
}

fn is_lines(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("jsonl") || it.eq_ignore_ascii_case("ndjson"))
}

fn is_database(path: &Path) -> bool {
    file::name(path).starts_with("opencode") && file::name(path).ends_with(".db")
}

impl Search<'_> {
    fn folder(&mut self, folder: &Path, depth: usize) {
        let mut entries = match file::list(folder) {
            Ok(entries) => entries,
            Err(error) => return self.problems.push(Problem::new(None, folder, error)),
        };
        entries.sort();
        for path in entries {
            if path.is_dir() {
                // Those files are read with the session that they belong to.
                let is_read_with_root =
                    path.ends_with("subagents") && folder.with_added_extension("jsonl").exists();
                if depth < MAX_FOLDER_DEPTH && !path.is_symlink() && !is_read_with_root {
                    self.folder(&path, depth + 1);
                }
            } else if is_lines(&path) || is_database(&path) || file::name(&path).contains(".jsonl.")
            {
                self.file(&path);
            }
        }
    }

    /// A rollout that is named alone still gets the sub-agents and rewinds that lie beside it.
    fn named_file(&mut self, path: &Path) {
        let before = self.recordings.len();
        self.file(path);
        let Some(root) = self.recordings.get(before).filter(|it| it.provider == Provider::Codex)
        else {
            return;
        };
        let (id, folder) = (root.session_id.clone(), path.parent().unwrap_or(Path::new(".")));
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        for sibling in file::list(folder).unwrap_or_default().into_iter().filter(|it| is_lines(it))
        {
            if Meta::read(&sibling).is_ok_and(|meta| meta.root().unwrap_or(&meta.id) == id) {
                self.file(&sibling);
            }
        }
    }

    fn file(&mut self, path: &Path) {
        let is_new = self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        if is_new && let Err(error) = self.identify(path) {
            self.problems.push(Problem::new(None, path, error));
        }
    }

    fn identify(&mut self, path: &Path) -> io::Result<()> {
        let (opened, metadata) = file::open(path)?;
        let modified = metadata.modified()?.try_into().unwrap_or_default();
        let recording = |provider, session_id: &str| Recording {
            provider,
            session_id: session_id.to_owned(),
            path: path.to_owned(),
            modified,
            bytes: metadata.len(),
            rewinds: Vec::new(),
            children: Vec::new(),
        };
        let mut reader = io::BufReader::with_capacity(32 << 10, opened.take(MAX_LINE_BYTES));
        match reader.fill_buf()? {
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
                return Err(io::Error::other("it is compressed; unpack it first"));
            }
            head if head.starts_with(b"SQLite format 3") => {
                let rows = Database::open(path).and_then(|database| database.roots(self.since));
                for row in rows.map_err(io::Error::other)? {
                    let whole = recording(Provider::Opencode, &row.id);
                    self.add(
                        Recording { modified: row.updated_at, bytes: 0, ..whole },
                        Some(&row.directory),
                    );
                }
                return Ok(());
            }
            _ => {}
        }
        let mut claude_id = None;
        for line in reader.split(b'\n').take(ROWS_TO_SNIFF) {
            let line = line?;
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            let row: Value = serde_json::from_slice(line).unwrap_or_default();
            if row["type"] == "session_meta" {
                let meta: Meta = serde::Deserialize::deserialize(&row["payload"])?;
                let found = recording(Provider::Codex, &meta.id);
                match meta.root() {
                    _ if meta.is_internal() => {}
                    Some(_) => self.children.push((meta, found)),
                    None => self.add(found, meta.cwd.as_deref()),
                }
                return Ok(());
            }
            if let Some(id) = row["sessionId"].as_str().filter(|_| row["type"].is_string()) {
                claude_id = Some(id.to_owned());
                if let Some(cwd) = row["cwd"].as_str() {
                    self.add(recording(Provider::Claude, id), Some(cwd));
                    return Ok(());
                }
            }
        }
        match claude_id {
            Some(id) => self.add(recording(Provider::Claude, &id), None),
            // Claude Code leaves files with no conversation in them in its own folders.
            None if self.project.is_some() || self.since.is_some() => {}
            None => {
                return Err(io::Error::other(
                    "it is no transcript of Claude Code, Codex or opencode",
                ));
            }
        }
        Ok(())
    }

    fn is_in_project(&self, cwd: Option<&str>) -> bool {
        self.project
            .is_none_or(|project| cwd.is_some_and(|cwd| Path::new(cwd).starts_with(project)))
    }

    fn add(&mut self, recording: Recording, cwd: Option<&str>) {
        if self.is_in_project(cwd) {
            self.recordings.push(recording);
        }
    }

    fn join_rewinds(&mut self) {
        let is_rewind = |it: &mut Recording| {
            it.provider == Provider::Codex && files::rewind_id(&it.path).is_some()
        };
        for rewind in self.recordings.extract_if(.., is_rewind).collect::<Vec<_>>() {
            match self.recordings.iter_mut().find(|it| it.session_id == rewind.session_id) {
                Some(whole) => {
                    whole.modified = whole.modified.max(rewind.modified);
                    whole.bytes += rewind.bytes;
                    whole.rewinds.push(rewind.path);
                }
                None => self.recordings.push(rewind),
            }
        }
    }

    fn finish(mut self) -> (Vec<Recording>, Vec<Problem>) {
        self.join_rewinds();
        let children = std::mem::take(&mut self.children);
        // Old versions name only the parent, so the root is found by going up.
        let above: HashMap<&str, &str> = children
            .iter()
            .filter_map(|(meta, _)| Some((meta.id.as_str(), meta.root()?)))
            .collect();
        for (meta, recording) in &children {
            let line = std::iter::successors(meta.root(), |id| above.get(id).copied());
            let root_id = line.take(children.len() + 1).last();
            match self.recordings.iter_mut().find(|root| Some(&*root.session_id) == root_id) {
                Some(root) => root.children.push(Child {
                    id: meta.id.clone(),
                    parent: meta
                        .parent()
                        .filter(|parent| Some(*parent) != root_id)
                        .map(str::to_owned),
                    path: recording.path.clone(),
                }),
                None => self.add(recording.clone(), meta.cwd.as_deref()),
            }
        }
        self.recordings.sort_by_key(|recording| std::cmp::Reverse(recording.modified));
        (self.recordings, self.problems)
    }
}
