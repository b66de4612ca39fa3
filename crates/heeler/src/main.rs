//! The `heeler` binary: wiring and rendering only.

mod cli;
mod duration;
mod error;
mod hook_chain;
mod output;

use std::process::ExitCode;

fn main() -> ExitCode {
    cli::run()
}
