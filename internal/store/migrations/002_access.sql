-- +goose Up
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
