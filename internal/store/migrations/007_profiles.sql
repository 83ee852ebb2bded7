-- +goose Up
-- The table is made anew, since for each added column SQLite would read the whole schema again.
CREATE TABLE old_lessons AS SELECT * FROM lessons;
DROP TABLE lessons;
CREATE TABLE lessons (
    job_name TEXT NOT NULL,
    kind     TEXT NOT NULL,
    stated   INTEGER NOT NULL,
    samples  REAL NOT NULL,
    mean     REAL NOT NULL,
    spread   REAL NOT NULL,
    -- What the tasks of the kind have used: sla.Profile.
    tasks    REAL NOT NULL DEFAULT 0,
    seconds  REAL NOT NULL DEFAULT 0,
    busy     REAL NOT NULL DEFAULT 0,
    variance REAL NOT NULL DEFAULT 0,
    memory   REAL NOT NULL DEFAULT 0,
    io       REAL NOT NULL DEFAULT 0,
    PRIMARY KEY (job_name, kind, stated)
) STRICT, WITHOUT ROWID;
INSERT INTO lessons (job_name, kind, stated, samples, mean, spread) SELECT * FROM old_lessons;
DROP TABLE old_lessons;
