//! One look at one target.

mod command;
mod http;
mod socket;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::{oneshot, watch};

use self::command::CommandProbe;
use self::http::HttpProbe;
use crate::target::{Endpoint, Target};
use crate::{Kind, Last, Refusal, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Ready,
    NotReady,
    /// heeler could not look, so the target is neither ready nor gone.
    Unknown,
}

#[derive(Debug)]
pub(crate) struct Attempt {
    pub(crate) verdict: Verdict,
    pub(crate) last: Last,
    pub(crate) reached_server: bool,
}

impl Attempt {
    pub(crate) fn new(ready: bool, last: Last) -> Self {
        let verdict = if ready { Verdict::Ready } else { Verdict::NotReady };
        let reached_server = last.status.is_some() || last.connected == Some(true);
        Self { verdict, last, reached_server }
    }

    pub(crate) fn unknown(last: Last) -> Self {
        Self { verdict: Verdict::Unknown, last, reached_server: false }
    }
}

#[derive(Debug)]
pub(crate) struct Probe {
    kind: Kind,
    is_local: bool,
    method: Method,
}

#[derive(Debug)]
enum Method {
    Http(Box<HttpProbe>),
    Tcp(Endpoint),
    Command(Box<CommandProbe>),
    File(PathBuf),
    Unix(PathBuf),
}

impl Probe {
    pub(crate) fn for_each(targets: Vec<Target>, request: &Request) -> Result<Vec<Self>, Refusal> {
        let settings = Arc::new(http::Settings::new(request)?);
        let probe = |target: Target| Self {
            kind: target.kind(),
            is_local: target.is_local(),
            method: match target {
                Target::Http(url) => Method::Http(HttpProbe::new(url, &settings).into()),
                Target::Tcp(endpoint) => Method::Tcp(endpoint),
                Target::Command(line) => Method::Command(CommandProbe::new(line, request).into()),
                Target::File(path) => Method::File(path),
                Target::Unix(path) => Method::Unix(path),
            },
        };
        Ok(targets.into_iter().map(probe).collect())
    }

    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }

    pub(crate) fn is_local(&self) -> bool {
        self.is_local
    }

    pub(crate) fn command(&self) -> Option<&str> {
        match &self.method {
            Method::Command(probe) => probe.line(),
            _ => None,
        }
    }

    /// What there is to say about an attempt that has seen nothing yet.
    pub(crate) fn unanswered(&self) -> Last {
        match self.kind {
            Kind::Http => failure("no answer to the request"),
            Kind::Tcp | Kind::Unix => socket::not_connected("no answer to the connection"),
            Kind::Command => command::still_running(&[], &[]),
            Kind::File => failure("no answer from the file system"),
        }
    }

    /// `so_far` gets what is learnt on the way, for when the deadline cuts the attempt short.
    pub(crate) async fn attempt(&self, so_far: &watch::Sender<Last>) -> Attempt {
        match &self.method {
            Method::Http(probe) => probe.attempt(so_far).await,
            Method::Tcp(endpoint) => socket::tcp(endpoint, so_far).await,
            Method::Command(probe) => probe.attempt(so_far).await,
            Method::File(path) => file(path).await,
            Method::Unix(path) => socket::unix(path).await,
        }
    }

    /// Ends the command of an attempt that was cut short.
    pub(crate) async fn end_processes(&self) {
        if let Method::Command(probe) = &self.method {
            probe.end_processes().await;
        }
    }
}

fn failure(error: impl ToString) -> Last {
    Last { error: Some(error.to_string()), ..Last::default() }
}

async fn file(path: &Path) -> Attempt {
    let path = path.to_owned();
    let exists = match detached(move || path.try_exists()).await {
        Ok(exists) => exists,
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => false,
        Err(error) => return Attempt::unknown(failure(error)),
    };
    Attempt::new(exists, Last { exists: Some(exists), ..Last::default() })
}

/// Runs a call that may hang, such as a name lookup or a `stat` on a dead mount. A runtime
/// would wait for its own blocking threads before it let the process exit.
async fn detached<T: Send + 'static>(
    call: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(call())))?;
    receiver.await.map_err(io::Error::other)?
}
