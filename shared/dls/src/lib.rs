//! DLS: takes a delivery from Landing to Published.
//!
//! Each step writes immutable objects and describes them. Nothing counts until the pipeline has
//! committed that description.

mod archive;
mod holds;
mod publish;
mod rebuild;
mod trust;

pub use archive::{Archived, archive, dated_folder};
pub use publish::{Commit, publish_rejects, publish_rows};
pub use rebuild::{Rebuilt, rebuild};
pub use trust::{FindRepeats, Manifest, Trust, Trusted, infer_from_sample, trust};
