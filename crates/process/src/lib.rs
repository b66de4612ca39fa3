//! Process identity, exit notification, terminal location and supervised children for heeler.

pub mod supervise;
