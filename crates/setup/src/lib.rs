//! heeler's edits to the hosts' settings, and its plugin files.
