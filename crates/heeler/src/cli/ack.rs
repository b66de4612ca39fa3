use std::process::ExitCode;

use heeler_watch::Edit;

use super::instance_options::Editing;
use crate::error::Result;
use crate::output;

/// Record that an incident was seen. This resolves and approves nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  heeler ack --instance release --incident 3")]
pub(super) struct Args {
    /// The incident's number, from its alert or from `heeler status`
    #[arg(long, value_name = "N")]
    incident: i64,

    #[command(flatten)]
    editing: Editing,
}

pub(super) fn run(Args { incident, editing }: Args, json: bool) -> Result<ExitCode> {
    let answer = editing.apply(Edit::Ack { incident })?;
    if json {
        output::print_json(&answer)?;
    } else {
        output::print(&format!(
            "Incident {incident} is marked as seen. Its session was not touched.\n"
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
