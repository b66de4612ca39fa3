//! heeler's edits to the hosts' settings, and the plugin files that the binary embeds.
//!
//! Each host has a few [`Part`]s, and each part lives in one file. An edit is a pure function
//! from that file's text and a [`Goal`] to its new text, so a dry run, a repeated run and the real
//! one are the same code. A [`Plan`] computes every edit before it writes any: one file that does
//! not parse stops them all. Edits splice text and never re-serialise it, so uninstalling gives
//! back the bytes that were there.

mod binary;
mod embedded;
mod error;
mod hooks;
mod hosts;
mod json;
mod mcp;
mod notes;
mod plan;
mod plugins;
mod receipt;
mod status;
mod text_file;

pub use binary::Binary;
pub use error::Error;
pub use hosts::{Hosts, Part, Target};
pub use plan::{Change, Goal, Plan};
pub use status::{PartState, PartStatus};

/// The version of this heeler, and of the plugins that it embeds.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
