-- +goose Up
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
