//! Remembers the empty files and containers that heeler filled, so that uninstalling can tell
//! them from those that it made.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use heeler_state::{Dirs, private};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// The key under which a file that held only white space is remembered.
pub(crate) const WHOLE_FILE: &str = "/";

/// From the path of an empty container in one file to its text.
pub(crate) type Empties = BTreeMap<String, String>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Receipt {
    version: u32,
    empties: BTreeMap<String, Empties>,
}

impl Receipt {
    /// With no receipt, uninstalling removes whatever it leaves empty.
    pub(crate) fn load(dirs: &Dirs) -> Self {
        let stored =
            std::fs::read(path(dirs)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        stored.filter(|receipt: &Self| receipt.version == VERSION).unwrap_or_default()
    }

    pub(crate) fn of(&mut self, file: &Path) -> &mut Empties {
        self.empties.entry(file.to_string_lossy().into_owned()).or_default()
    }

    pub(crate) fn save(mut self, dirs: &Dirs) -> io::Result<()> {
        self.version = VERSION;
        self.empties.retain(|_, empties| !empties.is_empty());
        if self.empties.is_empty() {
            return std::fs::remove_file(path(dirs));
        }
        private::create_dir(&dirs.state)?;
        private::replace(&path(dirs), &serde_json::to_vec(&self)?)
    }
}

fn path(dirs: &Dirs) -> PathBuf {
    dirs.state.join("install.json")
}
