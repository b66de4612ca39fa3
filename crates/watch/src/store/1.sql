-- Each body is JSON. The other columns are those that queries need. Times are in milliseconds.

CREATE TABLE store (
    id    TEXT NOT NULL,
    setup TEXT
) STRICT;
INSERT INTO store (id) VALUES (lower(hex(randomblob(12))));

-- AUTOINCREMENT remembers the highest number even when retention has emptied the table.
CREATE TABLE events (
    cursor     INTEGER PRIMARY KEY AUTOINCREMENT,
    at         INTEGER NOT NULL,
    target_id  TEXT NOT NULL,
    generation INTEGER NOT NULL,
    is_exit    INTEGER NOT NULL,
    body       TEXT NOT NULL
) STRICT;

CREATE TABLE incidents (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    target_id    TEXT NOT NULL,
    generation   INTEGER NOT NULL,
    is_seen_exit INTEGER NOT NULL,
    closed_at    INTEGER,
    body         TEXT NOT NULL
) STRICT;
CREATE INDEX incidents_by_closing ON incidents (closed_at);
CREATE INDEX seen_exits ON incidents (target_id, generation) WHERE is_seen_exit;

-- A target that is no longer watched has no body, and keeps its generation in case it returns.
CREATE TABLE targets (
    id         TEXT PRIMARY KEY,
    generation INTEGER NOT NULL,
    saved_at   INTEGER NOT NULL,
    body       TEXT
) STRICT;

-- The first answer to each idempotency key.
CREATE TABLE replies (
    key     TEXT PRIMARY KEY,
    at      INTEGER NOT NULL,
    request TEXT NOT NULL,
    body    TEXT NOT NULL
) STRICT;
