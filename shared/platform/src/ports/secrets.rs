use secrecy::SecretString;
use sluss_spec::Result;

pub trait Secrets: Send + Sync {
    /// A missing secret is a `Refused` error that says where to put it.
    fn get(&self, name: &str) -> Result<SecretString>;
}
