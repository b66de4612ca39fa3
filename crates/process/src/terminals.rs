//! Finds the terminal, and the tmux pane, that a process runs in.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use heeler_model::{Location, Problem};

use crate::tmux::{self, Pane};
use crate::{Process, describe, os};

const MAX_ANCESTORS: usize = 64;

/// Remembers what it has learnt, so that many sessions cost one question to each tmux server.
#[derive(Debug, Default)]
pub struct Terminals {
    /// For each terminal program: its tmux server's pid, and the program that leads its pane.
    panes_of: HashMap<heeler_model::ProcessId, Option<(u32, u32)>>,
    servers: HashMap<u32, Option<Server>>,
}

#[derive(Debug)]
struct Server {
    socket: PathBuf,
    panes: io::Result<Vec<Pane>>,
}

impl Terminals {
    /// `None` for a process with no terminal.
    pub fn locate(&mut self, process: &Process) -> Option<Location> {
        let tty = Some(process.tty.clone()?);
        let tmux = self.pane(process).map(|pane| pane.place.clone());
        Some(Location { tty, tmux, inferred: false })
    }

    /// The title of the process's pane, as of the last [`Terminals::forget`].
    pub fn title(&mut self, process: &Process) -> Option<String> {
        self.pane(process)?.title.clone()
    }

    /// Makes the next question go to tmux again.
    pub fn forget(&mut self) {
        *self = Self::default();
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        self.servers.values().flatten().filter_map(|server| {
            let cause = server.panes.as_ref().err()?;
            Some(Problem::new(None, &server.socket, format!("cannot list tmux's panes: {cause}")))
        })
    }

    fn pane(&mut self, process: &Process) -> Option<&Pane> {
        process.tty.as_ref()?;
        let is_new = !self.panes_of.contains_key(&process.id);
        let (server, leader) =
            (*self.panes_of.entry(process.id).or_insert_with(|| tmux_ancestry(process)))?;
        let lacks_pane = |server: &Server| {
            server.panes.as_ref().is_ok_and(|panes| panes.iter().all(|pane| pane.pid != leader))
        };
        if is_new && self.servers.get(&server).and_then(Option::as_ref).is_some_and(lacks_pane) {
            self.servers.remove(&server);
        }
        let server = self.servers.entry(server).or_insert_with(|| {
            let socket = os::tmux_socket(server, process.id.pid)?;
            Some(Server { panes: tmux::panes(&socket), socket })
        });
        server.as_ref()?.panes.as_ref().ok()?.iter().find(|pane| pane.pid == leader)
    }
}

fn tmux_ancestry(process: &Process) -> Option<(u32, u32)> {
    let (mut child, mut parent) = (process.id.pid, process.parent);
    for _ in 0..MAX_ANCESTORS {
        let ancestor = describe(parent)?;
        if ancestor.name.starts_with("tmux") {
            return Some((parent, child));
        }
        (child, parent) = (parent, ancestor.parent);
    }
    None
}
