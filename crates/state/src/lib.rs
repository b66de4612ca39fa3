//! heeler's folders, settings and per-session files.
