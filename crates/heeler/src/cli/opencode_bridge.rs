use std::process::ExitCode;

use heeler_state::Dirs;

use crate::error::Result;

/// Serve heeler's opencode plugin, which starts this command itself
#[derive(clap::Args)]
#[command(hide = true)]
pub(crate) struct Args {
    /// Ask the guard and the custom rules about each call
    #[arg(long)]
    guard: bool,
}

pub(crate) fn run(args: Args, _json: bool) -> Result<ExitCode> {
    super::mcp::serve_on_stdio(crate::bridge::serve(Dirs::from_env()?, args.guard))
}
