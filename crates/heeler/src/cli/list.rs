use std::process::ExitCode;

use heeler_state::Dirs;
use heeler_watch::Instance;
use serde_json::json;

use crate::error::Result;
use crate::{instance_text, output};

/// List the watch instances, running or not
#[derive(clap::Args)]
#[command(after_help = "Example:\n  heeler list --json")]
pub(super) struct Args;

pub(super) fn run(Args: Args, json: bool) -> Result<ExitCode> {
    let (instances, problems) = Instance::all(&Dirs::from_env()?);
    let listings: Vec<_> = instances.iter().map(Instance::listing).collect();
    if json {
        output::print_json(&json!({ "instances": listings, "problems": problems }))?;
    } else {
        output::print(&instance_text::list(&listings))?;
        problems.iter().for_each(|problem| output::warn(&problem.message));
    }
    Ok(ExitCode::SUCCESS)
}
