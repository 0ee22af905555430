//! DLS: takes a delivery from Landing to Published.
//!
//! Each step writes immutable objects and describes them. Nothing counts until the pipeline has
//! committed that description.

mod archive;
mod holds;
mod matching;
mod publish;
mod trust;

pub use archive::{Archive, Archived, archive};
pub use matching::{continues, matching};
pub use publish::{
    Extent, Publication, Publish, Published, compact, publish, publish_share, versions_folder,
};
pub use sluss_formats::Checkpoint;
pub use trust::{
    FindRepeats, Manifest, Terms, Trust, Trusted, infer_from_sample, trust, trust_share,
};
