//! The `[guard]` table.

use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GuardSettings {
    pub enabled: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ProjectGuard {
    enabled: Option<bool>,
}

impl GuardSettings {
    /// Applies what a project asks for, which may only make the guard stricter.
    pub(super) fn tightened(&self, project: ProjectGuard) -> Result<Self, String> {
        Ok(Self { enabled: self.enabled || project.enabled == Some(true) })
    }
}
