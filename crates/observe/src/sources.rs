//! The folders that heeler looks in.

use std::path::{Path, PathBuf};

use heeler_model::Provider;
use heeler_state::{Dirs, Settings};

use crate::adapter::Adapter;
use crate::claude::Claude;
use crate::codex::Codex;
use crate::opencode::Opencode;

#[derive(Clone, Debug)]
pub struct Sources {
    pub(crate) dirs: Dirs,
    folders: Vec<(Provider, PathBuf)>,
}

impl Sources {
    pub fn new(dirs: &Dirs, settings: &Settings) -> Self {
        let mut folders: Vec<(Provider, PathBuf)> = Vec::new();
        for (provider, own, profiles) in [
            (Provider::Claude, &dirs.claude, &settings.profiles.claude),
            (Provider::Codex, &dirs.codex, &settings.profiles.codex),
            (Provider::Opencode, &dirs.opencode_data, &settings.profiles.opencode),
        ] {
            for folder in std::iter::once(own).chain(profiles) {
                if !folders.iter().any(|known| known.0 == provider && is_same(&known.1, folder)) {
                    folders.push((provider, folder.components().collect()));
                }
            }
        }
        Self { dirs: dirs.clone(), folders }
    }

    /// Each runtime's own folder, then its other profiles.
    pub fn folders(&self) -> impl Iterator<Item = (Provider, &Path)> {
        self.folders.iter().map(|(provider, folder)| (*provider, folder.as_path()))
    }

    pub(crate) fn adapters(&self) -> Vec<Box<dyn Adapter>> {
        let adapter = |(provider, folder)| -> Option<Box<dyn Adapter>> {
            Some(match provider {
                Provider::Claude => Box::new(Claude::new(folder)),
                Provider::Codex => Box::new(Codex::new(folder)),
                Provider::Opencode => Box::new(Opencode::new(folder, self.dirs.sessions(provider))),
                Provider::Process => return None,
            })
        };
        self.folders().filter_map(adapter).collect()
    }
}

pub(crate) fn is_same(left: &Path, right: &Path) -> bool {
    left == right
        || left.canonicalize().is_ok_and(|left| right.canonicalize().is_ok_and(|it| it == left))
}

/// The folders that another process's environment names.
pub(crate) fn dirs_of(pid: u32) -> Option<Dirs> {
    let variables = heeler_process::variables(pid, &["HOME", "CODEX_HOME", "XDG_DATA_HOME"])?;
    let home = variables.get("HOME").cloned().unwrap_or_default();
    Some(Dirs::resolve(home, |name| variables.get(name).cloned()))
}
