//! Tables and queries on the local platform, with the real DuckDB.

#![cfg(test)]

mod history;
mod project;
mod queries;
mod repeats;
mod sandbox;
mod tables;
mod values;
