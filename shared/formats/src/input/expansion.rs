//! The limit on how far a compressed file may expand.

use sluss_spec::text::thousands;
use sluss_spec::{Error, limits};

pub fn most_bytes(delivered_bytes: u64) -> u64 {
    delivered_bytes
        .saturating_mul(limits::EXPANSION)
        .max(limits::EXPANSION_FREE_BYTES)
}

pub fn refusal(what: &str) -> Error {
    let times = thousands(limits::EXPANSION);
    Error::data(format!(
        "{what} expands past the limit of {times} times its size"
    ))
    .remedy("deliver its content as uncompressed text, if it is what it should be")
}
