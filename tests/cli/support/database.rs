//! A database of its own for each test, on the server that `scripts/with-postgres` starts.

use std::io::{Seek, Write};
use std::process::Command;

use super::{Outcome, variable};

pub struct Database {
    pub url: String,
}

impl Database {
    pub fn new() -> Self {
        let server = Self {
            url: variable("SLUSS_TEST_POSTGRES_URL"),
        };
        let name = format!("cli_{:x}", fastrand::u128(..));
        server.run(&format!("create database {name}"));
        let (place, _) = server.url.rsplit_once('/').unwrap();
        Self {
            url: format!("{place}/{name}"),
        }
    }

    /// Runs a script in psql, and gives what it prints.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(script.as_bytes()).unwrap();
        input.rewind().unwrap();
        let mut psql = Command::new("psql");
        psql.args(["--no-psqlrc", "--quiet", "--no-align", "--tuples-only"])
            .args(["--set", "ON_ERROR_STOP=1", &self.url])
            .env("PGCLIENTENCODING", "UTF8")
            .stdin(input);
        Outcome::of(&mut psql).succeeds().stdout
    }

    /// `host:port`
    pub fn address(&self) -> &str {
        let (_, place) = self.url.split_once('@').unwrap();
        place.split_once('/').unwrap().0
    }

    pub fn password(&self) -> &str {
        let (login, _) = self.url.split_once('@').unwrap();
        login.rsplit_once(':').unwrap().1
    }
}
