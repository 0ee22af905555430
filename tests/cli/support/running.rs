//! A command that goes on beside the test, which follows its stderr.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use super::Outcome;

/// Only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(150);

pub struct Running {
    child: Child,
    lines: Receiver<String>,
    stderr: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        let (sender, lines) = channel();
        thread::spawn(move || {
            let mut lines = stderr.lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send(line))
        });
        Self {
            child,
            lines,
            stderr: String::new(),
        }
    }

    /// Returns once it has said this, now or earlier.
    #[track_caller]
    pub fn has_said(&mut self, phrase: &str) {
        while !self.stderr.contains(phrase) {
            assert!(self.read_line(), "no {phrase:?} in:\n{}", self.stderr);
        }
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        Outcome::of(Command::new("sh").args(["-c", &kill])).succeeds();
    }

    #[track_caller]
    pub fn end(mut self) -> Outcome {
        while self.read_line() {}
        Outcome {
            status: self.child.wait().unwrap().code(),
            stdout: std::io::read_to_string(self.child.stdout.take().unwrap()).unwrap(),
            stderr: std::mem::take(&mut self.stderr),
        }
    }

    /// False once stderr is closed.
    #[track_caller]
    fn read_line(&mut self) -> bool {
        match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => self.stderr += &(line + "\n"),
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("it has hung after:\n{}", self.stderr),
        }
        true
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
