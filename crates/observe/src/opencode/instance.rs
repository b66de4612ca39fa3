//! One running opencode process, and the sessions that it has.

use std::path::{Path, PathBuf};

use heeler_model::{Evidence, Problem, Provider, Reason, Session, SessionState, Status};
use heeler_process::Process;
use jiff::{SignedDuration, Timestamp};

use super::conversation;
use super::database::{Database, SessionRow};
use super::log::Run;
use super::mode::Mode;
use crate::adapter::Scene;
use crate::{file, sources};

/// If the database is this far ahead of the plugin, the plugin has stopped reporting.
const PLUGIN_LAG: SignedDuration = SignedDuration::from_secs(5);

#[derive(Debug)]
pub(super) struct Instance {
    pub(super) process: Process,
    mode: Mode,
    started_at: Timestamp,
    /// The session that `--session` opened, which the log does not name until it is prompted.
    opened: Option<String>,
    log: PathBuf,
    database: PathBuf,
    run: Run,
    log_problem: Option<Problem>,
}

impl Instance {
    /// `None` for a process that runs no sessions, or uses another data folder.
    pub(super) fn new(process: Process, data: &Path) -> Option<Self> {
        let pid = process.id.pid;
        let arguments = heeler_process::arguments(pid);
        let mode = Mode::of(&arguments)?;
        let real_data = data.canonicalize().ok()?;
        let database = match heeler_process::open_files(pid, |path| path.starts_with(&real_data)) {
            Some(files) if files.is_empty() => return None,
            // Other release channels use other names.
            Some(files) => {
                files.into_iter().map(|it| it.path).find(|it| file::name(it).ends_with(".db"))
            }
            None if sources::is_same(&sources::dirs_of(pid)?.opencode_data, data) => None,
            None => return None,
        };
        let opened = arguments.windows(2).find(|pair| matches!(&*pair[0], "-s" | "--session"));
        Some(Self {
            mode,
            started_at: heeler_process::started_at(process.id)?,
            opened: opened.map(|pair| pair[1].clone()),
            log: data.join("log/opencode.log"),
            database: database.unwrap_or_else(|| data.join("opencode.db")),
            run: Run::default(),
            log_problem: None,
            process,
        })
    }

    pub(super) fn started_at(&self) -> Timestamp {
        self.started_at
    }

    pub(super) fn read_log(&mut self) {
        let is_log = |path: &Path| file::name(path).starts_with("opencode.log");
        let descriptors = heeler_process::open_files(self.process.id.pid, is_log);
        let Some(log) = descriptors.into_iter().flatten().max_by_key(|it| it.position) else {
            return;
        };
        let outcome = match file::name(&log.path) {
            "opencode.log" => self.run.read(&log.path, log.position, self.started_at),
            _ => Err(std::io::Error::other("it was moved or removed under a running opencode")),
        };
        self.log_problem =
            outcome.err().map(|error| Problem::new(Provider::Opencode, &self.log, error));
    }

    /// `reported` names the sessions that the plugin has reported from this process.
    pub(super) fn describe(
        &self,
        reported: Vec<(String, Timestamp)>,
        scene: &mut Scene,
        problems: &mut Vec<Problem>,
    ) -> Vec<Session> {
        problems.extend(self.log_problem.clone());
        let mut prompted: Vec<(String, Timestamp)> = self.run.sessions.iter().cloned().collect();
        for known in reported.into_iter().chain(self.opened.clone().map(|id| (id, self.started_at)))
        {
            if prompted.iter().all(|(id, _)| *id != known.0) {
                prompted.push(known);
            }
        }
        prompted.sort_by_key(|(_, at)| std::cmp::Reverse(*at));
        let mut sessions = self.read_sessions(&prompted, scene, problems).unwrap_or_else(|error| {
            problems.push(Problem::new(Provider::Opencode, &self.database, error));
            let mut session = self.new_session(prompted.first().map(|(id, _)| id.as_str()), scene);
            session.set_unavailable(Reason::SourceUnreadable);
            vec![session]
        });
        if sessions.is_empty() && self.mode != Mode::Server {
            sessions.push(self.unprompted(scene));
        }
        sessions.iter_mut().for_each(|session| scene.complete(session, problems));
        sessions
    }

    fn read_sessions(
        &self,
        prompted: &[(String, Timestamp)],
        scene: &mut Scene,
        problems: &mut Vec<Problem>,
    ) -> rusqlite::Result<Vec<Session>> {
        let mut sessions = Vec::new();
        if prompted.is_empty() {
            return Ok(sessions);
        }
        let database = Database::open(&self.database)?;
        for (id, _) in prompted {
            let Some(row) = database.session(id)?.filter(|row| row.parent_id.is_none()) else {
                continue;
            };
            let state = conversation::fold(&database, &row, &self.run.asks, self.started_at)?;
            // A terminal shows one conversation. One that it has left counts while it works.
            if sessions.is_empty() || self.mode == Mode::Server || state.status() != Status::Idle {
                sessions.push(self.session(&row, &state, scene, problems));
            }
        }
        Ok(sessions)
    }

    fn session(
        &self,
        row: &SessionRow,
        stored: &SessionState,
        scene: &mut Scene,
        problems: &mut Vec<Problem>,
    ) -> Session {
        let mut session = self.new_session(Some(&row.id), scene);
        stored.describe(&mut session);
        session.transcript = Some(self.database.clone());
        let keeps_up = |reported: &SessionState| {
            let heard_at = reported.last_activity_at.and_then(|at| at.checked_add(PLUGIN_LAG).ok());
            heard_at >= stored.last_activity_at
        };
        if let Some(reported) = scene.reported(&session, problems).filter(keeps_up) {
            reported.describe(&mut session);
            reported.set_status_of(&mut session);
            session.evidence = Evidence::Plugin;
            if let Some(question) = stored.closing_question()
                && session.status == Status::Idle
                && !session.headless
            {
                session.set_waiting(heeler_model::QUESTION_INFERRED, Some(question));
            }
            return session;
        }
        stored.set_status_of(&mut session);
        session.evidence =
            if stored.request().is_some() { Evidence::Log } else { Evidence::Database };
        if session.status.is_working() && (self.log_problem.is_some() || !self.run.is_known()) {
            session.input_request_visibility = heeler_model::Visibility::Unavailable;
        }
        session
    }

    fn unprompted(&self, scene: &mut Scene) -> Session {
        let mut session = self.new_session(None, scene);
        session.cwd = heeler_process::working_directory(self.process.id.pid)
            .map(|folder| folder.display().to_string());
        match (&self.log_problem, self.run.is_known()) {
            (Some(_), _) => session.set_unavailable(Reason::SourceUnreadable),
            (None, false) => session.set_unavailable(Reason::ProviderLimited),
            (None, true) => session.evidence = Evidence::Log,
        }
        session
    }

    fn new_session(&self, id: Option<&str>, scene: &mut Scene) -> Session {
        let id = id.map_or_else(|| format!("pid-{}", self.process.id.pid), str::to_owned);
        let mut session = Session::new(Provider::Opencode, &id, Status::Idle, Evidence::Process);
        session.set_process(self.process.id);
        session.headless = self.mode == Mode::Run;
        session.shared_process = self.mode == Mode::Server;
        session.status_updated_at =
            Some(self.started_at.round(jiff::Unit::Second).unwrap_or(self.started_at));
        session.location = scene.terminals.locate(&self.process);
        session
    }
}
