//! The commands that a shell line would really run.
