-- +goose Up
CREATE TABLE ticket_key (key BLOB NOT NULL) STRICT;
INSERT INTO ticket_key VALUES (randomblob(32));

-- A row outlasts its job, until the job's files have been deleted from every store.
CREATE TABLE staged_jobs (job INTEGER PRIMARY KEY, owner TEXT NOT NULL) STRICT;

CREATE TABLE uploads (
    owner TEXT NOT NULL,
    hash  BLOB NOT NULL,
    size  INTEGER NOT NULL,
    used  INTEGER NOT NULL,
    PRIMARY KEY (owner, hash)
) STRICT, WITHOUT ROWID;

CREATE TABLE inputs (
    job  INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    path TEXT NOT NULL,
    mode TEXT NOT NULL,
    size INTEGER NOT NULL,
    hash BLOB NOT NULL,
    PRIMARY KEY (job, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX inputs_by_hash ON inputs (hash);

-- What each task's latest attempt handed in. Ids rise in the order of handing in.
CREATE TABLE outputs (
    id       INTEGER PRIMARY KEY,
    job      INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    task     INTEGER NOT NULL,
    attempt  INTEGER NOT NULL,
    path     TEXT NOT NULL,
    mode     TEXT NOT NULL,
    size     INTEGER NOT NULL,
    hash     BLOB NOT NULL,
    removed  INTEGER NOT NULL,
    replaces BLOB NOT NULL,
    pool     TEXT NOT NULL,
    declared INTEGER NOT NULL,
    far      INTEGER NOT NULL,
    kept     INTEGER NOT NULL DEFAULT 0 -- the attempt's result counts
) STRICT;
CREATE INDEX outputs_by_task ON outputs (job, task);
CREATE INDEX outputs_by_path ON outputs (job, path);
CREATE INDEX outputs_by_hash ON outputs (job, hash);

-- What a job has paid to move out of paid pools, so that nothing is charged twice.
CREATE TABLE crossings (
    job  INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    key  TEXT NOT NULL,
    cost REAL NOT NULL,
    PRIMARY KEY (job, key)
) STRICT, WITHOUT ROWID;
