-- A lease in the calendar now says whether it was reopened, and so has its quota while it waits.

-- +goose Up
