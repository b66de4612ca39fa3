//! heeler's routes to an agent's session or a person. No other crate sends anything.

mod attempt;

pub use attempt::{Attempt, Outcome};
