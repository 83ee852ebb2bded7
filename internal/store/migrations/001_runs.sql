-- Times are nanoseconds since 1970, and spans are nanoseconds.

-- +goose Up
CREATE TABLE installation (id TEXT NOT NULL) STRICT;
INSERT INTO installation VALUES (lower(hex(randomblob(16))));

-- A job lasts from a fresh start to its finish, through any number of runs.
CREATE TABLE jobs (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    source   TEXT NOT NULL,
    spent    REAL NOT NULL DEFAULT 0,
    finished INTEGER,
    tasks    INTEGER -- how many it had when it finished
) STRICT;
CREATE INDEX jobs_by_source ON jobs (source);

CREATE TABLE runs (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    job     INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    started INTEGER NOT NULL
) STRICT;

-- A task has no row until an attempt at it ends. Ids rise in the order of ending.
CREATE TABLE attempts (
    id        INTEGER PRIMARY KEY,
    job       INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    run       INTEGER NOT NULL,
    task      TEXT NOT NULL,
    number    INTEGER NOT NULL,
    vm        TEXT NOT NULL,
    started   INTEGER NOT NULL,
    elapsed   INTEGER NOT NULL,
    outcome   TEXT NOT NULL,
    exit_code INTEGER NOT NULL,
    key       BLOB NOT NULL,
    context   BLOB NOT NULL
) STRICT;
CREATE INDEX attempts_by_job ON attempts (job);

-- A VM has a row from before it is requested until its provider confirms that it is gone.
CREATE TABLE vms (
    name      TEXT PRIMARY KEY,
    owner     TEXT NOT NULL,
    pool      TEXT NOT NULL,
    type      TEXT NOT NULL,
    requested INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE lessons (
    job_name TEXT NOT NULL,
    kind     TEXT NOT NULL,
    stated   INTEGER NOT NULL,
    samples  REAL NOT NULL,
    mean     REAL NOT NULL,
    spread   REAL NOT NULL,
    PRIMARY KEY (job_name, kind, stated)
) STRICT, WITHOUT ROWID;
