//! The ten rules, one to a file. Each looks at the fold's state and may give a [`Hit`].

pub(crate) mod agent_mismatch;
pub(crate) mod chain_break;
pub(crate) mod depth;
pub(crate) mod error_cascade;
pub(crate) mod escalation_abuse;
pub(crate) mod loops;
pub(crate) mod retry_storm;
pub(crate) mod stagnation;
pub(crate) mod task_drift;
pub(crate) mod token_bloat;

use std::fmt;

use heeler_model::{Action, Severity};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Rule {
    #[serde(rename = "RULE-001")]
    Loop = 1,
    #[serde(rename = "RULE-002")]
    Depth,
    #[serde(rename = "RULE-003")]
    TaskDrift,
    #[serde(rename = "RULE-004")]
    ErrorCascade,
    #[serde(rename = "RULE-005")]
    Stagnation,
    #[serde(rename = "RULE-006")]
    AgentMismatch,
    #[serde(rename = "RULE-007")]
    ChainBreak,
    #[serde(rename = "RULE-008")]
    EscalationAbuse,
    #[serde(rename = "RULE-009")]
    TokenBloat,
    #[serde(rename = "RULE-010")]
    RetryStorm,
}

impl Rule {
    fn facts(self) -> (&'static str, Severity, u8) {
        match self {
            Self::Loop => ("loop", Severity::High, 20),
            Self::Depth => ("depth violation", Severity::High, 15),
            Self::TaskDrift => ("task drift", Severity::Medium, 10),
            Self::ErrorCascade => ("error cascade", Severity::High, 15),
            Self::Stagnation => ("stagnation", Severity::Medium, 5),
            Self::AgentMismatch => ("agent mismatch", Severity::Low, 3),
            Self::ChainBreak => ("chain break", Severity::Medium, 10),
            Self::EscalationAbuse => ("escalation abuse", Severity::Medium, 10),
            Self::TokenBloat => ("token bloat", Severity::Low, 2),
            Self::RetryStorm => ("retry storm", Severity::High, 10),
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub(crate) fn severity(self) -> Severity {
        self.facts().1
    }

    pub(crate) fn penalty(self) -> u8 {
        self.facts().2
    }

    pub(crate) fn number(self) -> u8 {
        self as u8
    }

    /// A hit that warns, or for a LOW rule only logs. Hits on one `subject` are one episode.
    pub(crate) fn hit(self, subject: impl std::hash::Hash, evidence: String) -> Hit {
        let action = if self.severity() == Severity::Low { Action::Log } else { Action::Alert };
        let subject = crate::text::digest(subject);
        Hit { rule: self, subject, action, evidence, advice: "", wasted: None }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "RULE-{:03}", self.number())
    }
}

pub(crate) struct Hit {
    pub(crate) rule: Rule,
    pub(crate) subject: u64,
    pub(crate) action: Action,
    /// A clause with no full stop, which quotes no output.
    pub(crate) evidence: String,
    /// The way forward, for the model.
    pub(crate) advice: &'static str,
    /// The tokens that the episode has cost so far.
    pub(crate) wasted: Option<u64>,
}

impl Hit {
    fn blocking_if(self, blocks: bool) -> Self {
        Self { action: if blocks { Action::Block } else { self.action }, ..self }
    }

    fn advising(self, advice: &'static str) -> Self {
        Self { advice, ..self }
    }

    fn wasting(self, tokens: impl Into<Option<u64>>) -> Self {
        Self { wasted: tokens.into().filter(|tokens| *tokens > 0), ..self }
    }
}
