//! Hears of changes to the one path that tells when a conversation is over.

use std::path::Path;
use std::time::Duration;

use notify::{
    Config, Event, EventKindMask, PollWatcher, RecommendedWatcher, RecursiveMode, Watcher,
};

const BLIND_LOOK: Duration = Duration::from_secs(1);

/// The changes come until it is dropped.
pub(super) type Watch = Box<dyn Watcher + Send + Sync>;

/// A user has 128 inotify instances, and each agent's server takes one. Past that it polls, or
/// monitors would outlive their conversation.
pub(super) fn watch(
    path: &Path,
    on_change: impl FnMut(Event) + Clone + Send + 'static,
) -> Option<Watch> {
    start::<RecommendedWatcher>(path, on_change.clone())
        .or_else(|| start::<PollWatcher>(path, on_change))
}

fn start<W: Watcher + Send + Sync + 'static>(
    path: &Path,
    mut on_change: impl FnMut(Event) + Send + 'static,
) -> Option<Watch> {
    let config =
        Config::default().with_event_kinds(EventKindMask::CORE).with_poll_interval(BLIND_LOOK);
    let handler = move |event: notify::Result<Event>| event.into_iter().for_each(&mut on_change);
    let mut watcher = W::new(handler, config).ok()?;
    watcher.watch(path, RecursiveMode::NonRecursive).ok()?;
    Some(Box::new(watcher))
}
