-- A job's view may now say when it was released.

-- +goose Up
ALTER TABLE tokens ADD COLUMN expires INTEGER; -- NULL is never
ALTER TABLE attempts ADD COLUMN marks BLOB; -- of the files that its command named
