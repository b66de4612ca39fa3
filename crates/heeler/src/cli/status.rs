use std::process::ExitCode;

use super::instance_options::Which;
use crate::error::Result;
use crate::{instance_text, output};

/// Show a watch instance's targets and their open incidents
#[derive(clap::Args)]
#[command(after_help = "Example:\n  heeler status --instance release")]
pub(super) struct Args {
    #[command(flatten)]
    which: Which,
}

pub(super) fn run(args: Args, json: bool) -> Result<ExitCode> {
    let status = args.which.find()?.status()?;
    if json {
        output::print_json(&status)?;
    } else {
        output::print(&instance_text::status(&status))?;
        instance_text::warnings(&status).iter().for_each(|warning| output::warn(warning));
    }
    Ok(ExitCode::SUCCESS)
}
