//! Linux: `/proc` and pidfds.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use heeler_model::ProcessId;
use jiff::{SignedDuration, Timestamp};
use procfs::FromRead;
use procfs::process::{FDTarget, Stat};
use rustix::process::{Pid, PidfdFlags};
use rustix::time::{ClockId, clock_gettime};

use crate::{OpenFile, Process};

/// `None` when there is no such process, or it is a zombie.
pub fn describe(pid: u32) -> Option<Process> {
    let mut buffer = [0; 1024];
    let stat = Stat::from_read(read_small(pid, "stat", &mut buffer)?).ok()?;
    // The state is that of the first thread, which can end before the others.
    if matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1 {
        return None;
    }
    let tty = match stat.tty_nr() {
        (major @ 136..=143, minor) => Some(format!("/dev/pts/{}", (major - 136) * 256 + minor)),
        (4, minor @ ..64) => Some(format!("/dev/tty{minor}")),
        _ => None,
    };
    let id = ProcessId { pid, start: stat.starttime };
    Some(Process { id, name: stat.comm, parent: stat.ppid.try_into().ok()?, tty })
}

/// One `read` and no `stat`, because this runs for every process on the machine.
fn read_small<'a>(pid: u32, name: &str, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let size = File::open(format!("/proc/{pid}/{name}")).ok()?.read(buffer).ok()?;
    buffer.get(..size)
}

/// The processes whose short name `wanted` accepts.
pub fn matching(wanted: impl Fn(&str) -> bool) -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(|pid| {
            read_small(*pid, "comm", &mut [0; 64])
                .is_some_and(|name| wanted(String::from_utf8_lossy(name).trim_end()))
        })
        .filter_map(describe)
        .collect()
}

pub fn started_at(process: ProcessId) -> Option<Timestamp> {
    let uptime = clock_gettime(ClockId::Boottime);
    let uptime = SignedDuration::new(uptime.tv_sec, uptime.tv_nsec.try_into().ok()?);
    let millis = process.start.checked_mul(1000)? / procfs::ticks_per_second();
    let age = uptime.checked_sub(SignedDuration::from_millis(millis.try_into().ok()?))?;
    Timestamp::now().checked_sub(age).ok()
}

fn open(pid: u32) -> Option<procfs::process::Process> {
    procfs::process::Process::new(pid.try_into().ok()?).ok()
}

/// The command line, with the program first. Empty when it cannot be read.
pub fn arguments(pid: u32) -> Vec<String> {
    // procfs gives nothing at all if one argument is not UTF-8.
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).split('\0').filter(|it| !it.is_empty()).map(Into::into).collect()
}

pub fn working_directory(pid: u32) -> Option<PathBuf> {
    open(pid)?.cwd().ok()
}

/// Those of the named environment variables that the process started with.
pub fn variables(pid: u32, names: &[&str]) -> Option<HashMap<String, PathBuf>> {
    let all = open(pid)?.environ().ok()?.into_iter();
    let named = all.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into())));
    Some(named.filter(|(name, _)| names.contains(&name.as_str())).collect())
}

/// The process's open files that `wanted` accepts. `None` when they cannot be seen.
pub fn open_files(pid: u32, wanted: impl Fn(&Path) -> bool) -> Option<Vec<OpenFile>> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
    let files = descriptors.filter_map(|descriptor| {
        let path = fs::read_link(descriptor.path()).ok().filter(|path| wanted(path))?;
        let info = format!("/proc/{pid}/fdinfo/{}", descriptor.file_name().display());
        let info = fs::read_to_string(info).ok()?;
        let position = info.lines().next()?.strip_prefix("pos:")?.trim().parse().ok()?;
        Some(OpenFile { path, position })
    });
    Some(files.collect())
}

/// For each file, the pid that holds an exclusive `flock` on it. It takes no lock itself.
/// `None` when locks cannot be seen.
pub fn lock_holders(files: &[PathBuf]) -> Option<Vec<Option<u32>>> {
    let table = fs::read_to_string("/proc/locks").ok()?;
    let mut locks: HashMap<u64, Vec<(&str, u32)>> = HashMap::new();
    // procfs cannot be used here: it does not tell a lock's holder from those who wait for it.
    for line in table.lines() {
        if let [_, "FLOCK", _, "WRITE", pid, file, ..] =
            line.split_whitespace().collect::<Vec<_>>()[..]
            && let Some((device, inode)) = file.rsplit_once(':')
            && let (Ok(inode), Ok(pid)) = (inode.parse(), pid.parse())
        {
            locks.entry(inode).or_default().push((device, pid));
        }
    }
    let holder = |file: &PathBuf| {
        let metadata = fs::metadata(file).ok()?;
        let (major, minor) = (rustix::fs::major(metadata.dev()), rustix::fs::minor(metadata.dev()));
        // On btrfs and overlayfs, the table names another device than `stat` does.
        let has_it_open = |pid| {
            open_files(pid, |path| path.file_name() == file.file_name())
                .is_some_and(|found| !found.is_empty())
        };
        let candidates = locks.get(&metadata.ino())?.iter();
        candidates
            .copied()
            .find(|(device, pid)| {
                *device == format!("{major:02x}:{minor:02x}") || has_it_open(*pid)
            })
            .map(|(_, pid)| pid)
    };
    Some(files.iter().map(holder).collect())
}

/// Whether a pid written under `linux:<machine id>:pid:[<namespace>]` means the same here.
pub fn in_pid_domain(domain: &str) -> bool {
    static OURS: LazyLock<(String, PathBuf)> = LazyLock::new(|| {
        let machine = fs::read_to_string("/etc/machine-id").unwrap_or_default();
        (machine.trim().to_owned(), fs::read_link("/proc/self/ns/pid").unwrap_or_default())
    });
    let Some((machine, namespace)) =
        domain.strip_prefix("linux:").and_then(|rest| rest.split_once(':'))
    else {
        return false;
    };
    let is_unset = |id: &str| id.bytes().all(|digit| digit == b'0');
    Path::new(namespace) == OURS.1 && (machine == OURS.0 || is_unset(machine) || is_unset(&OURS.0))
}

/// The socket of a tmux server. It is read from the server, because a pane's program may have
/// been started without `TMUX`.
pub(crate) fn tmux_socket(server: u32, _pane_program: u32) -> Option<PathBuf> {
    let sockets: Vec<u64> = (open(server)?.fd().ok()?.flatten())
        .filter_map(|descriptor| match descriptor.target {
            FDTarget::Socket(inode) => Some(inode),
            _ => None,
        })
        .collect();
    // procfs cuts a path at its first space, and fails if any socket's is not UTF-8.
    let table = fs::read(format!("/proc/{server}/net/unix")).ok()?;
    String::from_utf8_lossy(&table).lines().find_map(|line| {
        let (fields, path) = line.split_once(" /")?;
        let inode = fields.split_whitespace().nth(6)?.parse().ok()?;
        sockets.contains(&inode).then(|| format!("/{path}").into())
    })
}

/// A descriptor that becomes readable when the process ends.
pub(crate) fn exit_descriptor(pid: Pid) -> io::Result<OwnedFd> {
    Ok(rustix::process::pidfd_open(pid, PidfdFlags::empty())?)
}
