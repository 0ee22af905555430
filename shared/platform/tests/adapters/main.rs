//! Each platform's adapters, put through the suite of their port and then through their own tests.

#![cfg(test)]

mod aws;
mod conformance;
mod local;
