//! A command given to a tool must pass the rules that the user set for the host's own shell.
//!
//! Codex has no file here: it asks the user about each call of a tool that runs commands.

mod claude;
mod opencode;

pub use claude::ClaudeSettings;
use heeler_shell::Line;
pub use opencode::{Ask, opencode_asks};

fn parse(command: &str) -> Result<Line, String> {
    let line = heeler_shell::parse(command);
    match line.fault {
        None => Ok(line),
        Some(fault) => Err(format!("Refused: {fault}, so heeler cannot check its permissions.")),
    }
}
