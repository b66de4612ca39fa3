//! The `[guard]` table.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

const RULES: u8 = 10;
const WEEK: u32 = 7 * 24 * 3600;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum GuardMode {
    #[default]
    Enforce,
    /// Log what would be blocked, and block nothing.
    Observe,
}

impl TryFrom<String> for GuardMode {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        match word.trim().to_lowercase().as_str() {
            "enforce" => Ok(Self::Enforce),
            "observe" => Ok(Self::Observe),
            _ => Err(format!("`mode` is \"enforce\" or \"observe\", not {word:?}")),
        }
    }
}

/// The number in an id such as `RULE-001`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct RuleNumber(pub u8);

impl TryFrom<String> for RuleNumber {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        let number = id.trim().to_uppercase().strip_prefix("RULE-").and_then(|n| n.parse().ok());
        number.filter(|number| (1..=RULES).contains(number)).map(Self).ok_or_else(|| {
            format!("`disabled_rules` takes the ids RULE-001 to RULE-{RULES:03}, not {id:?}")
        })
    }
}

impl std::fmt::Display for RuleNumber {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "RULE-{:03}", self.0)
    }
}

/// Declares each threshold once: its type, default, range, and which of two values is stricter.
macro_rules! thresholds {
    ($($(#[$doc:meta])* $key:ident: $type:ident = $default:literal in $range:expr, $stricter:ident;)+) => {
        #[derive(Clone, Debug, PartialEq)]
        pub struct GuardSettings {
            pub enabled: bool,
            pub mode: GuardMode,
            pub disabled_rules: Vec<RuleNumber>,
            /// The keys of the project's file that would loosen the guard, and so have no effect.
            pub ignored_keys: Vec<&'static str>,
            $($(#[$doc])* pub $key: $type,)+
        }

        impl Default for GuardSettings {
            fn default() -> Self {
                Self {
                    enabled: false,
                    mode: GuardMode::Enforce,
                    disabled_rules: Vec::new(),
                    ignored_keys: Vec::new(),
                    $($key: $default,)+
                }
            }
        }

        /// The table as one file has it.
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a [guard] table")]
        pub(super) struct GuardTable {
            enabled: Option<bool>,
            mode: Option<GuardMode>,
            disabled_rules: Option<Vec<RuleNumber>>,
            $($key: Option<$type>,)+
        }

        impl GuardTable {
            fn check_ranges(&self) -> Result<(), String> {
                $(if let Some(value) = self.$key.filter(|value| !$range.contains(value)) {
                    let (key, low, high) = (stringify!($key), *$range.start(), *$range.end());
                    return Err(format!("`{key}` is from {low} to {high}, not {value}"));
                })+
                Ok(())
            }

            fn replace_thresholds(&self, settings: &mut GuardSettings) {
                $(settings.$key = self.$key.unwrap_or(settings.$key);)+
            }

            fn tighten_thresholds(&self, settings: &mut GuardSettings) {
                $(if let Some(asked) = self.$key {
                    settings.$key = settings.$key.$stricter(asked);
                    if settings.$key != asked {
                        settings.ignored_keys.push(stringify!($key));
                    }
                })+
            }
        }
    };
}

thresholds! {
    loop_warn_rounds: u32 = 3 in 2..=50, min;
    loop_block_rounds: u32 = 5 in 3..=50, min;
    /// The most calls that one round of a loop may have.
    loop_max_cycle: u32 = 4 in 1..=8, max;
    /// The share of their words that two tasks have in common when they are the same task.
    task_similarity: f64 = 0.85 in 0.5..=1.0, min;
    task_block_repeats: u32 = 3 in 2..=32, min;
    fan_out_warn: u32 = 8 in 2..=128, min;
    fan_out_block: u32 = 16 in 2..=128, min;
    max_delegation_depth: u32 = 3 in 0..=100, min;
    drift_min_relevance: f64 = 0.5 in 0.0..=1.0, max;
    cascade_warn_in_a_row: u32 = 2 in 1..=1000, min;
    cascade_warn_total: u32 = 3 in 1..=1000, min;
    cascade_block_in_a_row: u32 = 3 in 1..=1000, min;
    stagnation_seconds: u32 = 300 in 1..=WEEK, min;
    mismatch_margin: f64 = 0.2 in 0.01..=1.0, min;
    /// A delegation that is silent for this long is taken never to return.
    chain_break_seconds: u32 = 1800 in 1..=WEEK, min;
    escalation_share: f64 = 0.5 in 0.0..=1.0, min;
    escalation_min_tasks: u32 = 3 in 1..=1000, min;
    escalation_block_in_a_row: u32 = 3 in 1..=1000, min;
    bloat_factor: f64 = 3.0 in 1.0..=1000.0, min;
    /// How many earlier delegations make a median.
    bloat_min_samples: u32 = 3 in 1..=15, min;
    storm_failures: u32 = 5 in 2..=50, min;
    storm_window_seconds: u32 = 60 in 1..=3600, max;
}

impl<'de> Deserialize<'de> for GuardSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let table = GuardTable::deserialize(deserializer)?;
        table.check_ranges().map_err(D::Error::custom)?;
        let mut settings = Self::default();
        table.replace_thresholds(&mut settings);
        Ok(Self {
            enabled: table.enabled.unwrap_or_default(),
            mode: table.mode.unwrap_or_default(),
            disabled_rules: table.disabled_rules.unwrap_or_default(),
            ..settings
        })
    }
}

impl GuardSettings {
    /// Applies what a project asks for, which may only make the guard stricter.
    ///
    /// A looser value is no error, because the same file is stricter for another user.
    pub(super) fn tightened(&self, project: GuardTable) -> Result<Self, String> {
        project.check_ranges()?;
        let mut settings = self.clone();
        project.tighten_thresholds(&mut settings);
        settings.enabled |= project.enabled == Some(true);
        if project.enabled == Some(false) {
            settings.ignored_keys.push("enabled");
        }
        match project.mode {
            Some(GuardMode::Enforce) => settings.mode = GuardMode::Enforce,
            Some(mode) if mode != self.mode => settings.ignored_keys.push("mode"),
            _ => {}
        }
        if let Some(asked) = project.disabled_rules {
            settings.disabled_rules.retain(|rule| asked.contains(rule));
            if asked.iter().any(|rule| !self.disabled_rules.contains(rule)) {
                settings.ignored_keys.push("disabled_rules");
            }
        }
        Ok(settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overlaid(user: &str, project: &str) -> GuardSettings {
        let user: GuardSettings = toml::from_str(user).unwrap();
        user.tightened(toml::from_str(project).unwrap()).unwrap()
    }

    #[test]
    fn a_project_can_tighten() {
        let settings = overlaid(
            "mode = 'Observe'\ndisabled_rules = ['rule-003', 'RULE-009']\nbloat_factor = 4",
            "mode = 'enforce'\ndisabled_rules = ['RULE-009']\nmax_delegation_depth = 1\n\
             storm_window_seconds = 120",
        );
        assert_eq!(settings.mode, GuardMode::Enforce);
        assert_eq!(settings.disabled_rules, [RuleNumber(9)]);
        assert_eq!((settings.max_delegation_depth, settings.storm_window_seconds), (1, 120));
        assert_eq!(settings.bloat_factor, 4.0);
        assert!(settings.ignored_keys.is_empty());
    }

    #[test]
    fn a_project_cannot_loosen() {
        let mut settings = overlaid(
            "enabled = true",
            "enabled = false\nmode = 'observe'\ndisabled_rules = ['RULE-001']\n\
             max_delegation_depth = 9\nstorm_window_seconds = 1",
        );
        assert_eq!(
            std::mem::take(&mut settings.ignored_keys),
            ["max_delegation_depth", "storm_window_seconds", "enabled", "mode", "disabled_rules"]
        );
        assert_eq!(settings, GuardSettings { enabled: true, ..GuardSettings::default() });
    }

    #[test]
    fn a_mistake_is_named() {
        for (table, named) in [
            ("max_depth = 2", "max_depth"),
            ("mode = 'watch'", "\"watch\""),
            ("disabled_rules = ['RULE-011']", "RULE-011"),
            ("task_similarity = 85", "`task_similarity` is from 0.5 to 1, not 85"),
            ("bloat_factor = nan", "bloat_factor"),
        ] {
            let error = toml::from_str::<GuardSettings>(table).unwrap_err();
            assert!(error.message().contains(named), "{table}: {error}");
        }
    }
}
