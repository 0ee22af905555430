//! Schedules on a clock that the tests move, against a real PostgreSQL: use `scripts/test`.

#![cfg(test)]

mod after;
#[path = "../support/definitions.rs"]
mod definitions;
mod slots;
mod support;
mod ticks;
