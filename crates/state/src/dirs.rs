//! The folders that the environment names, for heeler and for each runtime.

use std::path::PathBuf;

use heeler_model::Provider;

#[derive(Debug, thiserror::Error)]
#[error("there is no home folder: set HOME")]
pub struct NoHome;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dirs {
    pub home: PathBuf,
    /// heeler's state folder.
    pub state: PathBuf,
    /// heeler's `config.toml`.
    pub settings_file: PathBuf,
    pub claude: PathBuf,
    pub codex: PathBuf,
    pub opencode_config: PathBuf,
    pub opencode_data: PathBuf,
}

impl Dirs {
    pub fn from_env() -> Result<Self, NoHome> {
        let home = std::env::home_dir().ok_or(NoHome)?;
        Ok(Self::resolve(home, |name| {
            std::path::absolute(std::env::var_os(name).filter(|value| !value.is_empty())?).ok()
        }))
    }

    /// The default folders of a user whose home is `home`.
    pub fn under(home: impl Into<PathBuf>) -> Self {
        Self::resolve(home.into(), |_| None)
    }

    /// The folders of a process whose environment `variable` reads.
    pub fn resolve(home: PathBuf, variable: impl Fn(&str) -> Option<PathBuf>) -> Self {
        let named = |name, default| variable(name).unwrap_or_else(|| home.join(default));
        let config = named("XDG_CONFIG_HOME", ".config");
        Self {
            state: variable("HEELER_HOME")
                .unwrap_or_else(|| named("XDG_STATE_HOME", ".local/state").join("heeler")),
            settings_file: config.join("heeler/config.toml"),
            claude: named("CLAUDE_CONFIG_DIR", ".claude"),
            codex: named("CODEX_HOME", ".codex"),
            opencode_config: config.join("opencode"),
            opencode_data: named("XDG_DATA_HOME", ".local/share").join("opencode"),
            home,
        }
    }

    /// The folder that holds one folder for each of this runtime's sessions.
    pub fn sessions(&self, provider: Provider) -> PathBuf {
        self.state.join("sessions").join(provider.as_str())
    }
}
