//! Decides when a session needs attention, and tells someone once.
//!
//! The policy is pure: rows and the time go in, and conditions that opened or resolved come out.
//! [`Attention`] is all of it that the dashboard and the agent tools need.
//!
//! A watch instance is a detached process ([`server`]) that runs the same policy over a [`list`] of
//! targets. One thread owns its state and its SQLite store. It commits each event, with its
//! incident and the target's state, before any reader or route hears of it, and it commits that an
//! alert is being sent before it sends. So a crash neither loses nor repeats anything announced.
//! Reading sessions, answering the control socket and delivering have threads of their own.
//!
//! Other processes reach it through [`Instance`]. They read events straight from the store, and use
//! the socket only to wait, to see the present and to change something.

mod alert;
mod client;
mod control;
mod error;
mod event;
mod instance;
pub mod list;
mod policy;
mod report;
pub mod server;
mod store;

pub use alert::Alert;
pub use client::{AlertFeed, Feed, MAX_PAGE, MAX_WAIT, Position, tells_desktop};
pub use control::Edit;
pub use error::{Code, Error, Result};
pub use event::{Delivery, Event, EventKind, Incident, Page};
pub use instance::{Instance, Listing};
pub use policy::{Attention, Change, Condition, Policy};
pub use report::{FileStatus, PolicyStatus, Started, Status, TargetStatus};
