-- The calendar of leases now has the quota, and each lease how long its disks count against it.
-- The steward's state has the time at which it was saved.

-- +goose Up
