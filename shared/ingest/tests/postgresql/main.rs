//! The PostgreSQL operator against a real server. Run these under `scripts/with-postgres`.

#![cfg(test)]

mod connections;
mod snapshots;
mod support;
mod tables;
mod types;
