-- The oldest format that can be opened. Times are nanoseconds since 1970, and spans are nanoseconds.

-- +goose Up
CREATE TABLE installation (
    id     TEXT NOT NULL,
    probes INTEGER NOT NULL DEFAULT 0 -- of a failing disk
) STRICT;
INSERT INTO installation (id) VALUES (lower(hex(randomblob(16))));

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
    context   BLOB NOT NULL,
    node      INTEGER NOT NULL DEFAULT 0,
    again     INTEGER NOT NULL DEFAULT 0, -- the task went back in the queue
    reason    TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX attempts_by_job ON attempts (job);
CREATE INDEX attempts_by_node ON attempts (job, node);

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

-- A revoked token keeps its row, since the audit trail names it.
CREATE TABLE tokens (
    id      TEXT PRIMARY KEY,
    hash    BLOB NOT NULL UNIQUE,
    user    TEXT NOT NULL,
    role    TEXT NOT NULL,
    note    TEXT NOT NULL,
    created INTEGER NOT NULL,
    revoked INTEGER
) STRICT;

CREATE TABLE audit (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    time    INTEGER NOT NULL,
    user    TEXT NOT NULL,
    token   TEXT NOT NULL,
    address TEXT NOT NULL,
    action  TEXT NOT NULL,
    target  TEXT NOT NULL,
    detail  TEXT NOT NULL,
    status  INTEGER NOT NULL
) STRICT;
CREATE INDEX audit_by_time ON audit (time);

-- The last event that the webhook has dealt with. There is a row only while there is a webhook.
CREATE TABLE webhook (id INTEGER PRIMARY KEY CHECK (id = 1), seq INTEGER NOT NULL) STRICT;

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
    text  TEXT NOT NULL,
    lease TEXT NOT NULL DEFAULT '',
    host  TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX events_by_job ON events (job);
CREATE INDEX events_by_owner ON events (owner);

-- What the service knows of its private cloud, as documents that only it reads.
CREATE TABLE papers (kind TEXT NOT NULL, name TEXT NOT NULL, body BLOB NOT NULL, PRIMARY KEY (kind, name)) STRICT;

-- A lease that has not ended may cost all of its budget.
CREATE TABLE lease_bills (
    lease    TEXT PRIMARY KEY,
    owner    TEXT NOT NULL,
    ended    INTEGER,
    spent    REAL NOT NULL,
    promised REAL NOT NULL
) STRICT;
