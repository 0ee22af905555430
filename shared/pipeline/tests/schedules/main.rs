//! Schedules on a clock that the tests move, against a real PostgreSQL: use `scripts/test`.

#![cfg(test)]

mod after;
mod slots;
mod support;
mod ticks;
