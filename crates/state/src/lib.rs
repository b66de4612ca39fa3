//! Where heeler keeps things: its folders, its settings and one folder per session.
//!
//! heeler's processes have no daemon between them. They share what they know through the
//! files of a [`SessionFolder`]. Every stored file carries a format version, and is private.

mod dirs;
pub mod private;
mod project;
mod records;
mod session_folder;
mod settings;
mod sweep;
mod text;

pub use dirs::{Dirs, NoHome};
pub use project::{is_shared, project_root};
pub use records::{Handoff, Health, Held, Job, Jobs, Reported};
pub use session_folder::{SessionFolder, SessionLock, Stored};
pub use settings::{GuardMode, GuardSettings, Profiles, RuleNumber, Settings, SettingsError};
pub use sweep::sweep;
pub use text::{open_file, read_text};
