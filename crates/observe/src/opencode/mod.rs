//! opencode: its processes, the shared log and the shared database, and the plugin's reports.

pub(crate) mod conversation;
pub(crate) mod database;
mod instance;
pub(crate) mod log;
mod mode;
pub(crate) mod parts;

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use database::Database;
use heeler_model::{Evidence, Problem, ProcessId, Provider, Session, Status};
use heeler_state::{Reported, SessionFolder};
use instance::Instance;
use jiff::{SignedDuration, Timestamp};
pub use parts::{error_outcome, part_events};

use crate::adapter::{Adapter, Changes, Echoes, Scene, mark_stale};
use crate::file;

/// `--all` lists this many ended sessions, from this far back. opencode keeps them all.
const STALE_SESSIONS: usize = 20;
const STALE_AGE: SignedDuration = SignedDuration::from_hours(24);
/// A streaming reply writes to the database many times a second.
const MIN_REFRESH_GAP: SignedDuration = SignedDuration::from_millis(25);

#[derive(Debug, Default)]
pub(crate) struct Opencode {
    data: PathBuf,
    reports: PathBuf,
    instances: Vec<Instance>,
    sessions: Vec<Session>,
    problems: Vec<Problem>,
    echoes: Echoes,
    refreshed_at: Timestamp,
    /// The log has changed, so there may be a new process.
    must_scan: bool,
}

impl Adapter for Opencode {
    fn refresh(&mut self, changes: &Changes, scene: &mut Scene) {
        let now = Timestamp::now();
        let has_exit = self.instances.iter().any(|it| changes.exited.contains(&it.process.id));
        let has_news = changes.touches(&self.data) || changes.touches(&self.reports);
        self.must_scan |= changes.touches(&self.data.join("log"));
        if has_news && !changes.everything {
            self.echoes.start();
        }
        let is_rested = now.duration_since(self.refreshed_at).abs() >= MIN_REFRESH_GAP;
        if !(self.echoes.take_due() || has_exit || changes.everything || (has_news && is_rested)) {
            return;
        }
        self.refreshed_at = now;
        self.find_instances();
        self.problems.clear();
        self.sessions.clear();
        let reports = self.reports(scene);
        for instance in &mut self.instances {
            instance.read_log();
            let own = reports.iter().filter(|(host, ..)| *host == instance.process.id);
            let reported = own.map(|(_, id, at)| (id.clone(), *at)).collect();
            for session in instance.describe(reported, scene, &mut self.problems) {
                // Two processes can have opened one conversation. The later one has it.
                self.sessions.retain(|earlier| earlier.session_id != session.session_id);
                self.sessions.push(session);
            }
        }
        let database = self.data.join("opencode.db");
        if scene.options.all
            && database.exists()
            && let Err(error) = self.add_stale(&database, scene)
        {
            self.problems.push(Problem::new(Provider::Opencode, database, error));
        }
    }

    fn sessions(&self) -> Vec<&Session> {
        self.sessions.iter().collect()
    }

    fn problems(&self) -> Vec<Problem> {
        self.problems.clone()
    }

    fn add_folders(&self, folders: &mut BTreeSet<PathBuf>) {
        folders.extend([self.data.clone(), self.data.join("log")]);
        if !self.instances.is_empty() {
            folders.insert(self.reports.clone());
        }
    }

    fn look_again_at(&self) -> Option<Timestamp> {
        self.echoes.next()
    }
}

impl Opencode {
    pub(crate) fn new(data: &Path, reports: PathBuf) -> Self {
        Self { data: data.to_owned(), reports, ..Self::default() }
    }

    fn find_instances(&mut self) {
        self.instances.retain(|instance| heeler_process::is_alive(instance.process.id));
        if !std::mem::take(&mut self.must_scan) || !self.data.is_dir() {
            return;
        }
        let found =
            heeler_process::matching(|name| name.trim_start_matches('.').starts_with("opencode"));
        for process in &found {
            let is_known = self.instances.iter().any(|known| known.process.id == process.id);
            // Between its fork and its exec, a command looks like the opencode that starts it.
            let is_fork = || {
                let parent = found.iter().find(|parent| parent.id.pid == process.parent);
                let is_known = |pid| self.instances.iter().any(|known| known.process.id.pid == pid);
                parent.is_some_and(|parent| {
                    is_known(parent.id.pid)
                        && heeler_process::arguments(parent.id.pid)
                            == heeler_process::arguments(process.id.pid)
                })
            };
            if !is_known && !is_fork() {
                self.instances.extend(Instance::new(process.clone(), &self.data));
            }
        }
        self.instances.sort_by_key(Instance::started_at);
    }

    /// Each session that the plugin has reported since the oldest process began.
    fn reports(&self, scene: &Scene) -> Vec<(ProcessId, String, Timestamp)> {
        let Some(since) = self.instances.first().map(Instance::started_at) else {
            return Vec::new();
        };
        let report = |path: PathBuf| {
            file::modified(&path).filter(|at| *at >= since)?;
            let folder = SessionFolder::new(&scene.dirs, Provider::Opencode, file::name(&path))?;
            let Reported { host, state, .. } = folder.read().ok()??;
            Some((host?, file::name(&path).to_owned(), state.last_activity_at?))
        };
        file::list(&self.reports).unwrap_or_default().into_iter().filter_map(report).collect()
    }

    fn add_stale(&mut self, path: &Path, scene: &mut Scene) -> rusqlite::Result<()> {
        let database = Database::open(path)?;
        let mut rows = database.roots(Timestamp::now().checked_sub(STALE_AGE).ok())?;
        rows.retain(|row| self.sessions.iter().all(|live| live.session_id != row.id));
        for row in rows.iter().take(STALE_SESSIONS) {
            let state = conversation::fold(&database, row, &VecDeque::new(), Timestamp::MIN)?;
            let mut session =
                Session::new(Provider::Opencode, &row.id, Status::Idle, Evidence::Database);
            state.describe(&mut session);
            state.set_status_of(&mut session);
            scene.complete(&mut session, &mut self.problems);
            mark_stale(&mut session);
            self.sessions.push(session);
        }
        Ok(())
    }
}
