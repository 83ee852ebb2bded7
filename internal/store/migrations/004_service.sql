-- +goose Up
ALTER TABLE installation ADD COLUMN probes INTEGER NOT NULL DEFAULT 0; -- of a failing disk

ALTER TABLE attempts ADD COLUMN node INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD COLUMN again INTEGER NOT NULL DEFAULT 0; -- the task went back in the queue
ALTER TABLE attempts ADD COLUMN reason TEXT NOT NULL DEFAULT '';
CREATE INDEX attempts_by_node ON attempts (job, node);

-- A job that was sent to the service. A retry begins a new run, and a restart does not.
CREATE TABLE submissions (
    job         INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    run         INTEGER NOT NULL,
    owner       TEXT NOT NULL,
    admin       INTEGER NOT NULL,
    best_effort INTEGER NOT NULL,
    key         TEXT NOT NULL, -- for idempotency, or empty
    digest      TEXT NOT NULL,
    state       TEXT NOT NULL,
    ended       INTEGER,
    view        TEXT NOT NULL -- the API's JSON, as of the last change of its state or terms
) STRICT;
CREATE UNIQUE INDEX submissions_by_key ON submissions (owner, key) WHERE key != '';
CREATE INDEX submissions_by_owner ON submissions (owner);
CREATE INDEX submissions_by_end ON submissions (ended);

CREATE TABLE documents (
    job  INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    text BLOB NOT NULL
) STRICT;

-- What expired jobs cost, for as long as spending limits count it.
CREATE TABLE bills (owner TEXT NOT NULL, ended INTEGER NOT NULL, spent REAL NOT NULL) STRICT;

-- Every VM that the service has asked for. One that may still exist is also in vms.
CREATE TABLE rentals (
    serial    INTEGER PRIMARY KEY AUTOINCREMENT,
    name      TEXT NOT NULL UNIQUE,
    job       INTEGER NOT NULL,
    why       TEXT NOT NULL,
    owner     TEXT NOT NULL,
    pool      TEXT NOT NULL,
    type      TEXT NOT NULL,
    spot      INTEGER NOT NULL,
    requested INTEGER NOT NULL,
    joined    INTEGER,
    released  INTEGER,
    badge     BLOB, -- by which its engine knows it again
    payer     INTEGER NOT NULL, -- a run
    cost      REAL NOT NULL -- committed, until it is released
) STRICT;
CREATE INDEX rentals_by_job ON rentals (job);

CREATE TABLE events (
    seq   INTEGER PRIMARY KEY AUTOINCREMENT,
    time  INTEGER NOT NULL,
    kind  TEXT NOT NULL,
    owner TEXT NOT NULL,
    job   TEXT NOT NULL,
    task  TEXT NOT NULL,
    vm    TEXT NOT NULL,
    text  TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_job ON events (job);
CREATE INDEX events_by_owner ON events (owner);
