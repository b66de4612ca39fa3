//! Connections to a port or a Unix socket, and the name lookups before them.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::Path;

use heeler_http::is_localhost;
use rustix::io::Errno;
use tokio::net::{TcpStream, UnixStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::{Attempt, detached};
use crate::Last;
use crate::target::Endpoint;

pub(super) const LOOKUP_PENDING: &str = "no answer to the name lookup";

pub(super) fn not_connected(error: impl ToString) -> Last {
    Last { connected: Some(false), ..super::failure(error) }
}

pub(super) async fn tcp(endpoint: &Endpoint, so_far: &watch::Sender<Last>) -> Attempt {
    let unanswered = so_far.send_replace(not_connected(LOOKUP_PENDING));
    let addresses = resolve(&endpoint.host).await;
    so_far.send_replace(unanswered);
    outcome(async { connect(addresses?, endpoint.port).await }.await)
}

pub(super) async fn unix(path: &Path) -> Attempt {
    outcome(UnixStream::connect(path).await.map(drop))
}

fn outcome(connection: io::Result<()>) -> Attempt {
    match connection {
        Ok(()) => Attempt::new(true, Last { connected: Some(true), ..Last::default() }),
        Err(error) if hides_the_target(&error) => Attempt::unknown(not_connected(describe(&error))),
        Err(error) => Attempt::new(false, not_connected(describe(&error))),
    }
}

/// Whether the fault is on this side, or is a live server's full queue.
pub(super) fn hides_the_target(error: &io::Error) -> bool {
    let causes =
        [Errno::MFILE, Errno::NFILE, Errno::NOMEM, Errno::ACCESS, Errno::PERM, Errno::AGAIN];
    Errno::from_io_error(error).is_some_and(|errno| causes.contains(&errno))
}

pub(super) fn describe(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::ConnectionRefused => "connection refused".into(),
        ErrorKind::NotFound => "no such file".into(),
        _ => error.to_string(),
    }
}

/// `localhost` is both loopback addresses, whatever /etc/hosts lists.
pub(super) async fn resolve(host: &str) -> io::Result<Vec<IpAddr>> {
    if let Ok(address) = host.parse() {
        return Ok(vec![address]);
    }
    if is_localhost(host) {
        return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    }
    let name = host.to_owned();
    match detached(move || (name.as_str(), 0).to_socket_addrs()).await {
        Ok(found) => Ok(found.map(|address| address.ip()).collect()),
        Err(error) if hides_the_target(&error) => Err(error),
        Err(error) => Err(io::Error::other(format!("the name {host} does not resolve: {error}"))),
    }
}

/// Tries all the addresses at once, so that a silent one does not hide one that answers.
pub(super) async fn connect(addresses: Vec<IpAddr>, port: u16) -> io::Result<()> {
    let mut connections: JoinSet<_> =
        addresses.into_iter().map(|address| connect_to(SocketAddr::new(address, port))).collect();
    let mut errors = Vec::new();
    while let Some(connection) = connections.join_next().await {
        match connection? {
            Ok(()) => return Ok(()),
            Err(error) => errors.push(error),
        }
    }
    // "Refused" on IPv4 says more than "unreachable" on a machine without IPv6.
    let worth =
        |error: &io::Error| (hides_the_target(error), error.kind() == ErrorKind::ConnectionRefused);
    Err(errors.into_iter().max_by_key(worth).unwrap_or(ErrorKind::AddrNotAvailable.into()))
}

async fn connect_to(address: SocketAddr) -> io::Result<()> {
    let stream = TcpStream::connect(address).await?;
    // The kernel may pick the closed port itself as the source, and TCP then connects the socket
    // to itself. A reset frees the port at once for the server that is about to bind it.
    if stream.peer_addr().is_ok_and(|peer| stream.local_addr().is_ok_and(|own| own == peer)) {
        stream.set_zero_linger()?;
        return Err(ErrorKind::ConnectionRefused.into());
    }
    Ok(())
}
