//! Tests of the built binary with the real agents. Only the model is scripted. One file to a topic.

#![allow(clippy::unwrap_used, reason = "a helper that panics fails its test")]

mod dashboard;
mod discover;
mod guard;
mod packaging;
mod rig;
mod rules;
mod setup;
mod wake;
mod watch;
