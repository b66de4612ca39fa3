//! Read-only observation of Claude Code, Codex and opencode sessions.
