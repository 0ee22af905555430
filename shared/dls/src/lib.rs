//! DLS: takes a delivery from Landing to Published.
//!
//! Each step writes immutable objects and describes them. Nothing counts until the pipeline has
//! committed that description.

mod archive;
mod holds;
mod publish;
mod rebuild;
mod trust;

pub use archive::{Archive, Archived, archive};
pub use publish::{Commit, publish_rejects, publish_rows};
pub use rebuild::{Rebuild, rebuild};
pub use sluss_formats::Checkpoint;
pub use trust::{
    FindRepeats, Manifest, Terms, Trust, Trusted, infer_from_sample, trust, trust_share,
};
