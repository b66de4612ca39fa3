//! heeler's routes to an agent's session or a person. No other crate sends anything.
//!
//! Every host will accept a message that its model never sees, so acceptance proves nothing.
//! [`Recipient::send`] gives a [`Receipt`], which reads the host's own record until that shows
//! the message, or shows why it did not arrive. The result is an [`Attempt`].
//!
//! Everything here blocks. A host's hold or refusal is reported, and never worked around.

mod attempt;
mod claude;
mod codex;
pub mod command;
pub mod desktop;
mod message;
mod notice;
pub mod opencode;
mod program;
mod receipt;
mod recipient;
mod tail;
pub mod tincan;
pub mod webhook;

pub use attempt::{Attempt, Outcome};
pub use message::Message;
pub use notice::Notice;
pub use receipt::Receipt;
pub use recipient::Recipient;
