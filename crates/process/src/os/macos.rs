//! macOS: libproc, through `sysinfo`, and kqueue. Open files and locks cannot be seen.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use heeler_model::ProcessId;
use jiff::Timestamp;
use rustix::event::kqueue::{Event, EventFilter, EventFlags, ProcessEvents, kevent, kqueue};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::{OpenFile, Process};

fn inspect<T>(
    pid: u32,
    details: ProcessRefreshKind,
    read: impl FnOnce(&sysinfo::Process) -> Option<T>,
) -> Option<T> {
    let (mut system, pid) = (System::new().ok()?, Pid::from_u32(pid));
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
    read(system.process(pid)?)
}

fn convert(process: &sysinfo::Process) -> Option<Process> {
    (process.status() != ProcessStatus::Zombie).then(|| Process {
        id: ProcessId { pid: process.pid().as_u32(), start: process.start_time() },
        name: process.name().to_string_lossy().into_owned(),
        parent: process.parent().map_or(0, Pid::as_u32),
        tty: tty(process.pid().as_u32()),
    })
}

#[expect(unsafe_code, reason = "sysinfo does not give a process's terminal")]
fn tty(pid: u32) -> Option<String> {
    const PSEUDO_TERMINAL_MAJOR: u32 = 16;
    let mut info = std::mem::MaybeUninit::<libc::proc_bsdinfo>::zeroed();
    let (pid, size) = (pid.try_into().ok()?, size_of_val(&info).try_into().ok()?);
    // SAFETY: the buffer is `size` bytes long, and a zeroed `proc_bsdinfo` is valid.
    let device = unsafe {
        libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size);
        info.assume_init().e_tdev
    };
    (device >> 24 == PSEUDO_TERMINAL_MAJOR).then(|| format!("/dev/ttys{:03}", device & 0xff_ffff))
}

/// `None` when there is no such process, or it is a zombie.
pub fn describe(pid: u32) -> Option<Process> {
    inspect(pid, ProcessRefreshKind::nothing(), convert)
}

/// The processes whose short name `wanted` accepts.
pub fn matching(wanted: impl Fn(&str) -> bool) -> Vec<Process> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing());
    let processes = system.processes().values();
    processes
        .filter(|process| wanted(&process.name().to_string_lossy()))
        .filter_map(convert)
        .collect()
}

pub fn started_at(process: ProcessId) -> Option<Timestamp> {
    Timestamp::from_second(process.start.try_into().ok()?).ok()
}

/// The command line, with the program first. Empty when it cannot be read.
pub fn arguments(pid: u32) -> Vec<String> {
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    inspect(pid, details, |process| {
        Some(process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect())
    })
    .unwrap_or_default()
}

pub fn working_directory(pid: u32) -> Option<PathBuf> {
    let details = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
    inspect(pid, details, |process| process.cwd().map(Path::to_owned))
}

/// Those of the named environment variables that the process started with.
pub fn variables(pid: u32, names: &[&str]) -> Option<HashMap<String, PathBuf>> {
    let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    inspect(pid, details, |process| {
        let pairs = process.environ().iter().filter_map(|pair| pair.to_str()?.split_once('='));
        let named = pairs.filter(|(name, _)| names.contains(name));
        Some(named.map(|(name, value)| (name.to_owned(), value.into())).collect())
    })
}

/// Always `None`: they cannot be seen.
pub fn open_files(_pid: u32, _wanted: impl Fn(&Path) -> bool) -> Option<Vec<OpenFile>> {
    None
}

/// Always `None`: the only way to see a lock is to take it.
pub fn lock_holders(_files: &[PathBuf]) -> Option<Vec<Option<u32>>> {
    None
}

/// Whether a pid written under this domain means the same here. macOS has no pid namespaces.
pub fn in_pid_domain(domain: &str) -> bool {
    !domain.starts_with("linux:")
}

/// The socket of a tmux server, from the `TMUX` variable of a program in one of its panes.
pub(crate) fn tmux_socket(_server: u32, pane_program: u32) -> Option<PathBuf> {
    let variable = variables(pane_program, &["TMUX"])?.remove("TMUX")?;
    variable.to_str()?.rsplitn(3, ',').nth(2).map(PathBuf::from)
}

/// A descriptor that becomes readable when the process ends.
#[expect(unsafe_code, reason = "rustix has no safe `kevent`")]
pub(crate) fn exit_descriptor(pid: rustix::process::Pid) -> io::Result<OwnedFd> {
    let queue = kqueue()?;
    let filter = EventFilter::Proc { pid, flags: ProcessEvents::EXIT };
    let change = Event::new(filter, EventFlags::ADD, std::ptr::null_mut());
    let none: &mut [Event] = &mut [];
    // SAFETY: the event names a process, so there is no descriptor that must outlive the queue.
    unsafe { kevent(&queue, &[change], none, None) }?;
    Ok(queue)
}
