-- The calendar of leases now has the quota, and each lease how long its disks count against it.

-- +goose Up
