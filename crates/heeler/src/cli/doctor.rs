use std::process::ExitCode;

use heeler_state::Dirs;

use crate::doctor::Report;
use crate::error::Result;
use crate::output;

/// Say what works on this machine, and how to fix what does not
///
/// It exits 0 whatever it finds. With --json, `healthy` says whether anything is at fault.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  heeler doctor --json | jq .healthy")]
pub(super) struct Args {}

pub(super) fn run(Args {}: Args, json: bool) -> Result<ExitCode> {
    let dirs = Dirs::from_env()?;
    let report = Report::gather(&dirs, &std::env::current_dir().unwrap_or_default());
    if json {
        output::print_json(&report)?;
    } else {
        output::print(&report.render(&dirs.home))?;
    }
    Ok(ExitCode::SUCCESS)
}
