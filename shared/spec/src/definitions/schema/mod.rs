//! What the definition types say about themselves, for the reader, editors and the reference page.

mod editor;
mod format;
#[cfg(test)]
mod reference;
mod shape;

pub use editor::{definitions_schema, settings_schema};
pub(super) use format::Format;
pub(super) use shape::{Catalog, DEFINITIONS, KIND, Key, SETTINGS, SETTINGS_ROOT, Shape};
