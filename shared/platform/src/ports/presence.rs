/// Tells which processes are alive, so that a killed one's leases need not be waited out.
pub trait Presence: Send + Sync {
    /// This process's id, which no other has had.
    fn id(&self) -> &str;

    /// True only when the process has certainly ended. A platform that cannot tell says false.
    fn has_ended(&self, id: &str) -> bool;
}
