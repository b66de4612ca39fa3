use std::process::ExitCode;

use serde_json::json;

use super::instance_options::Which;
use crate::error::Result;
use crate::output;

/// Stop a watch instance. Every agent goes on, and the history is kept
#[derive(clap::Args)]
#[command(after_help = "Example:\n  heeler stop --instance release")]
pub(super) struct Args {
    #[command(flatten)]
    which: Which,
}

pub(super) fn run(args: Args, json: bool) -> Result<ExitCode> {
    let instance = args.which.find()?;
    instance.stop()?;
    let id = instance.id();
    if json {
        output::print_json(
            &json!({ "instance_id": id, "stopping": true, "watched_sessions_unaffected": true }),
        )?;
    } else {
        output::print(&format!("Stopped {id}. To go on: heeler resume --instance {id}\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}
