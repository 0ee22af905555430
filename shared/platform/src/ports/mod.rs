mod catalog;
mod clock;
mod deadline;
mod metadata;
mod objects;
mod presence;
mod progress;
mod queue;
mod secrets;

pub use catalog::*;
pub use clock::*;
pub use deadline::*;
pub use metadata::*;
pub use objects::*;
pub use presence::*;
pub use progress::*;
pub use queue::*;
pub use secrets::*;
