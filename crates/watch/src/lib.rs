//! Decides when a session needs attention, and tells someone once.
//!
//! [`policy`] is pure: rows and the time go in, and conditions that opened or resolved come out.

mod alert;
pub mod policy;

pub use alert::Alert;
pub use policy::{Attention, Change, Condition, Policy};
