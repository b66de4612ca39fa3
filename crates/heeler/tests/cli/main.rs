//! Tests of the built binary that need no agent. One file to a topic.

mod usage;
