//! Inference: what the values of a file say, and what that does to the contract.

mod evolve;
mod findings;
mod overlap;
mod seen;
mod shape;

pub use evolve::{Evolved, evolve, keeps_undeclared, rules_for};
pub use seen::{Reading, Rules, Seen};
pub use shape::{Fields, Shape};
