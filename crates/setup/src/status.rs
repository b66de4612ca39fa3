//! What is installed, and whether it can work.

use std::path::{Path, PathBuf};

use heeler_model::Provider;
use serde::Serialize;
use serde_json::Value;
use toml_edit::Item;

use crate::hooks::{self, Entry};
use crate::{Hosts, Part, Target, json, mcp, plugins, text_file};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PartState {
    Installed,
    NotInstalled,
    /// Some of it is missing, out of date or not yet trusted.
    Incomplete,
    /// It is there, and cannot run.
    Broken,
    /// Its file could not be read.
    Unknown,
}

impl PartState {
    pub fn title(self) -> &'static str {
        match self {
            Self::Installed => "installed",
            Self::NotInstalled => "not installed",
            Self::Incomplete => "incomplete",
            Self::Broken => "broken",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct PartStatus {
    pub part: Part,
    pub status: PartState,
    pub path: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// The heeler that it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binary: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// It passes `--guard`.
    pub guard: bool,
    /// The hook events that it lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<&'static str>,
}

impl PartStatus {
    pub(crate) fn new(part: Part, status: PartState, path: &Path) -> Self {
        let (detail, fix, binary, version) = (None, None, None, None);
        Self {
            part,
            status,
            path: path.into(),
            detail,
            fix,
            binary,
            version,
            guard: false,
            missing: Vec::new(),
        }
    }

    /// Marks an installed part as faulty. The first fault found is the one reported.
    pub fn fault(&mut self, status: PartState, detail: impl Into<String>, fix: impl Into<String>) {
        if self.status == PartState::Installed {
            (self.status, self.detail, self.fix) = (status, Some(detail.into()), Some(fix.into()));
        }
    }

    /// The host runs it, though perhaps not all of it.
    pub fn runs(&self) -> bool {
        matches!(self.status, PartState::Installed | PartState::Incomplete)
    }

    pub(crate) fn names_binary(&mut self, binary: &str, provider: Provider) {
        self.binary = Some(binary.into());
        if which::which(binary).is_err() {
            self.fault(
                PartState::Broken,
                format!("{binary} is gone, or cannot be run"),
                install(provider),
            );
        }
    }

    /// Comments are kept by an edit, but both hosts pass over a file that has any.
    fn needs_plain_json(&mut self, text: &str, provider: Provider) {
        let text = if provider == Provider::Claude {
            text.trim_start_matches(text_file::BOM)
        } else {
            text
        };
        if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(text) {
            let (host, line) = (provider.title(), error.line());
            let detail =
                format!("{host} loads nothing from this file: line {line} is not plain JSON");
            self.fault(PartState::Broken, detail, "remove the comment or byte order mark there");
        }
    }
}

pub(crate) fn install(provider: Provider) -> String {
    format!("heeler install {provider}")
}

impl Hosts {
    /// Each of the runtime's parts, once.
    pub fn status(&self, provider: Provider) -> Vec<PartStatus> {
        let mut parts: Vec<PartStatus> = Vec::new();
        for status in self.targets(provider).iter().map(|target| self.status_of(target)) {
            match parts.last_mut().filter(|last| last.part == status.part) {
                Some(files) if files.status != status.status => {
                    let detail = Some("a file is missing or out of date".into());
                    *files = PartStatus {
                        status: PartState::Incomplete,
                        detail,
                        fix: Some(install(provider)),
                        ..status
                    };
                }
                Some(_) => {}
                None => parts.push(status),
            }
        }
        if provider == Provider::Claude {
            plugins::add_claude_plugin(self, &mut parts);
        }
        parts
    }

    pub fn status_of(&self, target: &Target) -> PartStatus {
        let mut status = PartStatus::new(target.part, PartState::Installed, &target.path);
        let text = text_file::read(&target.path).map_err(|error| error.to_string());
        let found = text.and_then(|text| match (target.part, target.provider, text) {
            (Part::Plugin, _, text) => {
                Ok(plugins::check_opencode(self, text.as_deref(), &mut status))
            }
            (_, _, None) => Ok(false),
            (Part::Hooks, provider, Some(text)) => self.check_hooks(&text, provider, &mut status),
            (Part::Mcp, Provider::Claude, Some(text)) => check_claude_mcp(&text, &mut status),
            (Part::Mcp, _, Some(text)) => check_codex_mcp(&text, &mut status),
            (Part::Commands, provider, Some(text)) => {
                if text != target.text {
                    status.fault(
                        PartState::Incomplete,
                        "it differs from this heeler's",
                        install(provider),
                    );
                }
                Ok(true)
            }
        });
        match found {
            Ok(true) => {}
            Ok(false) => {
                (status.status, status.fix) =
                    (PartState::NotInstalled, Some(install(target.provider)))
            }
            Err(cause) => status.fault(
                PartState::Unknown,
                cause,
                format!("correct {}", target.path.display()),
            ),
        }
        status
    }

    fn check_hooks(
        &self,
        text: &str,
        provider: Provider,
        status: &mut PartStatus,
    ) -> Result<bool, String> {
        let settings = json::parse(text)?;
        let entries = hooks::entries(&settings["hooks"]);
        if entries.is_empty() {
            return Ok(false);
        }
        status.guard = entries.iter().any(|entry| entry.guard);
        status.missing = hooks::events(provider)
            .filter(|event| entries.iter().all(|entry| entry.event != *event))
            .collect();
        status.needs_plain_json(text, provider);
        for entry in &entries {
            status.names_binary(&entry.binary, provider);
        }
        if settings["disableAllHooks"] == true {
            status.fault(PartState::Broken, "disableAllHooks is set", "remove that setting");
        }
        if !status.missing.is_empty() {
            let detail = format!("it lacks {}", status.missing.join(", "));
            status.fault(PartState::Incomplete, detail, install(provider));
        }
        if provider == Provider::Codex {
            self.check_codex_trust(&entries, status);
        }
        Ok(true)
    }

    fn check_codex_trust(&self, entries: &[Entry], status: &mut PartStatus) {
        let text = text_file::read(&self.dirs.codex.join("config.toml")).ok().flatten();
        let config = mcp::parse_toml(&text.unwrap_or_default()).unwrap_or_default();
        let setting =
            |keys: &[&str]| keys.iter().try_fold(config.as_item(), |item, key| item.get(key));
        let is_off = |keys: &[&str]| setting(keys).and_then(Item::as_bool) == Some(false);
        if is_off(&["features", "hooks"]) {
            status.fault(
                PartState::Broken,
                "Codex's hooks are turned off",
                "codex features enable hooks",
            );
        }
        let real_folder = self.dirs.codex.canonicalize().unwrap_or_default();
        let files = [status.path.clone(), real_folder.join("hooks.json")];
        let is_trusted = |entry: &&Entry| {
            files.iter().map(|file| entry.codex_trust(file)).any(|(key, hash)| {
                setting(&["hooks", "state", &key, "trusted_hash"]).and_then(Item::as_str)
                    == Some(&hash)
                    && !is_off(&["hooks", "state", &key, "enabled"])
            })
        };
        let untrusted = entries.len() - entries.iter().filter(is_trusted).count();
        if untrusted > 0 {
            let detail = format!("Codex skips {untrusted} of them until you trust them");
            status.fault(
                PartState::Incomplete,
                detail,
                "start codex and answer \"Hooks need review\", or use /hooks there",
            );
        }
    }
}

fn check_claude_mcp(text: &str, status: &mut PartStatus) -> Result<bool, String> {
    let state: Value = json::parse(text)?;
    let entry = &state[mcp::CLAUDE_ENTRY[0]][mcp::CLAUDE_ENTRY[1]];
    let Some(binary) = entry["command"].as_str().filter(|_| entry["args"][0] == "mcp") else {
        return Ok(false);
    };
    status.needs_plain_json(text, Provider::Claude);
    status.names_binary(binary, Provider::Claude);
    Ok(true)
}

fn check_codex_mcp(text: &str, status: &mut PartStatus) -> Result<bool, String> {
    let config = mcp::parse_toml(text)?;
    let Some(entry) = mcp::codex_entry(&config).filter(|entry| mcp::runs_mcp(entry)) else {
        return Ok(false);
    };
    status.names_binary(
        entry.get("command").and_then(Item::as_str).unwrap_or_default(),
        Provider::Codex,
    );
    if entry.get("enabled").and_then(Item::as_bool) == Some(false) {
        status.fault(PartState::Broken, "its entry has enabled = false", "remove that line");
    }
    let missing = mcp::missing_variables(entry);
    if !missing.is_empty() {
        let detail = format!("its env_vars lack {}", missing.join(", "));
        status.fault(PartState::Incomplete, detail, install(Provider::Codex));
    }
    Ok(true)
}
