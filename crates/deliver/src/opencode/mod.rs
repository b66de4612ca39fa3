//! opencode takes a message only from a plugin inside it. The plugin's child sends through
//! [`Plugin`], and any other process leaves the message in the session's [`Mailbox`].

mod mailbox;
mod plugin;

pub use mailbox::Mailbox;
pub use plugin::{Plugin, Prompt};
