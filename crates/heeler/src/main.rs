//! The `heeler` binary: wiring and rendering only.

mod audit_report;
mod bridge;
mod cli;
mod doctor;
mod duration;
mod error;
mod hook_chain;
mod instance_text;
mod mcp;
mod output;
mod session_table;

use std::process::ExitCode;

fn main() -> ExitCode {
    heeler_process::supervise::run_if_supervisor().unwrap_or_else(cli::run)
}
