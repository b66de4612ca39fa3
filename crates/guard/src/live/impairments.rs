//! What keeps the guard from working right now. A hook may print nothing, so `doctor` asks here.

use std::fs::{self, File, TryLockError};
use std::time::{Duration, Instant, SystemTime};

use heeler_hook::LOCK_PATIENCE;
use heeler_model::Provider;
use heeler_state::{Dirs, SessionFolder, Stored};

use super::session::State;

/// A session that has been quiet for longer is not being guarded anyway.
const RECENT: Duration = Duration::from_secs(24 * 3600);

/// One sentence for each recent session whose state cannot be read or whose lock stays held.
pub fn impairments(dirs: &Dirs) -> Vec<String> {
    let is_recent = |entry: &fs::DirEntry| {
        let changed = entry.metadata().and_then(|folder| folder.modified());
        changed.is_ok_and(|at| SystemTime::now().duration_since(at).unwrap_or_default() < RECENT)
    };
    let folders = Provider::RUNTIMES.into_iter().flat_map(|provider| {
        let entries = fs::read_dir(dirs.sessions(provider)).into_iter().flatten().flatten();
        entries.filter(is_recent).filter_map(move |entry| {
            SessionFolder::new(dirs, provider, entry.file_name().to_str()?)
        })
    });
    let impairment = |folder: SessionFolder| {
        let path = folder.path();
        if let Err(error) = folder.read::<State>() {
            return Some(format!("{} cannot be read: {error}", path.join(State::FILE).display()));
        }
        let lock = path.join("lock");
        let file = lock.is_file().then(|| File::open(&lock).ok())??;
        let started = Instant::now();
        while let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
            if started.elapsed() > LOCK_PATIENCE {
                return Some(format!("another process holds {}", lock.display()));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        None
    };
    folders.filter_map(impairment).collect()
}
