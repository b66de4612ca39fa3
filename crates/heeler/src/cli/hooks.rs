use std::path::PathBuf;
use std::process::ExitCode;

use heeler_setup::{Binary, Goal, Hosts, PartState, Target};
use heeler_state::Dirs;

use super::install;
use crate::error::{Error, Result};
use crate::{doctor, output};

/// Manage Claude Code's observing hooks alone
#[derive(clap::Args)]
#[command(after_help = "Example:\n  heeler hooks install --settings .claude/settings.local.json")]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,

    /// Claude Code's folder [default: $CLAUDE_CONFIG_DIR, else ~/.claude]
    #[arg(long, global = true, value_name = "DIR")]
    config_dir: Option<PathBuf>,

    /// The settings file itself
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "config_dir")]
    settings: Option<PathBuf>,

    /// The heeler that the hooks run [default: this one]
    #[arg(long, global = true, value_name = "PATH")]
    binary: Option<PathBuf>,

    /// Show the diff, and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add the hooks, or bring them up to date
    #[command(after_help = "Example:\n  heeler hooks install --dry-run")]
    Install,
    /// Say whether the hooks are installed and can run
    #[command(after_help = "Example:\n  heeler hooks status --json")]
    Status,
    /// Remove the hooks
    #[command(after_help = "Example:\n  heeler hooks uninstall --config-dir ~/.claude-work")]
    Uninstall,
}

pub(super) fn run(args: Args, json: bool) -> Result<ExitCode> {
    if args.settings.is_some() && args.config_dir.is_some() {
        return Err(Error::bad_request("give --config-dir or --settings, not both"));
    }
    let hosts = Hosts::from_env(Dirs::from_env()?);
    let folder = args.config_dir.as_ref().unwrap_or(&hosts.dirs.claude);
    let file = args.settings.unwrap_or_else(|| folder.join("settings.json"));
    let target = Target::claude_hooks(std::path::absolute(file)?);
    let goal = match args.action {
        Action::Status => return status(&hosts, &target, json),
        Action::Uninstall => Goal::Remove,
        Action::Install => {
            let binary =
                args.binary.as_deref().map_or_else(|| Binary::running(&hosts.dirs), Binary::at)?;
            Goal::Install { binary, guard: false }
        }
    };
    install::carry_out(&hosts, vec![target], goal, args.dry_run, json)
}

fn status(hosts: &Hosts, target: &Target, json: bool) -> Result<ExitCode> {
    let mut status = hosts.status_of(target);
    if status.status != PartState::Unknown
        && let Some(fix) = status.fix.as_mut().filter(|fix| fix.starts_with("heeler install"))
    {
        *fix = format!("heeler hooks install --settings '{}'", target.path.display());
    }
    if json {
        output::print_json(&status)?;
    } else {
        output::print(&doctor::render_part(&status, &hosts.dirs.home))?;
    }
    Ok(ExitCode::SUCCESS)
}
