//! Takes Lambda's place for one stack, so that a test can watch and kill the functions' processes.
//! Each is the `bootstrap` of its real zip, with no `HOME`.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use sluss_platform::{Action, Expect, Key, Message, Platform, Stage, Version, Write};
use tempfile::TempDir;

use crate::http::Request;
use crate::relay::Relay;
use crate::stack::{FUNCTIONS, Stack};
use crate::support::{Outcome, variable};

const TIMEOUT: Duration = Duration::from_secs(900);

static UNPACKED: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("functions");
    let zips = std::env::var_os("SLUSS_FUNCTIONS").map(PathBuf::from);
    let zips = zips.unwrap_or_else(|| folder.join("../../lambda"));
    fs::create_dir_all(&folder).unwrap();
    for name in FUNCTIONS {
        let mut unzip = Command::new(variable("SLUSS_TEST_PYTHON"));
        unzip.args(["-m", "zipfile", "--extract"]);
        unzip.args([zips.join(name).join("bootstrap.zip"), folder.join(name)]);
        Outcome::of(&mut unzip).succeeds();
        let bootstrap = folder.join(name).join("bootstrap");
        fs::set_permissions(bootstrap, Permissions::from_mode(0o755)).unwrap();
    }
    folder
});

pub struct Lambda<'a> {
    stack: &'a Stack,
    platform: Platform,
    /// A function that this stalls is killed.
    pub relay: Relay,
    pub kills: usize,
    /// The functions' `/tmp`.
    pub scratch: TempDir,
    processes: HashMap<&'static str, Process>,
}

struct Process {
    child: Child,
    runtime_api: TcpListener,
}

impl<'a> Lambda<'a> {
    /// From here on, the emulator runs none of the stack's functions.
    pub fn take_over(stack: &'a Stack) -> Self {
        for function in FUNCTIONS {
            stack.aws.block_on(remove(stack, function));
        }
        Self {
            stack,
            platform: stack.platform(),
            relay: Relay::start(),
            kills: 0,
            scratch: TempDir::new().unwrap(),
            processes: HashMap::new(),
        }
    }

    /// Hands each queue's messages to its function, one at a time, until there are none and `is_done`.
    #[track_caller]
    pub fn work_until(&mut self, what: &str, mut is_done: impl FnMut() -> bool) {
        self.stack.await_that(what, || {
            while Stage::ALL.into_iter().any(|stage| self.take_message(stage)) {}
            is_done()
        });
    }

    /// The most memory that the function's running process has held.
    pub fn peak_bytes(&self, function: &str) -> u64 {
        let status = format!("/proc/{}/status", self.processes[function].child.id());
        let status = fs::read_to_string(status).unwrap();
        let mut peak = status.split_once("VmHWM:").unwrap().1.split_whitespace();
        peak.next().unwrap().parse::<u64>().unwrap() << 10
    }

    fn take_message(&mut self, stage: Stage) -> bool {
        let Some(received) = self.platform.queue.receive(stage, TIMEOUT).unwrap() else {
            return false;
        };
        let body = json!(received.message).to_string();
        let event = json!({ "Records": [{ "messageId": "1", "body": body }] });
        match self.invoke(stage.name(), &event) {
            Some(answer) => assert_eq!(answer, json!({ "batchItemFailures": [] })),
            // As on AWS, the scheduler comes long before the message shows again.
            None => {
                self.let_lease_run_out(&received.message);
                self.invoke("schedule", &json!({})).unwrap();
                (self
                    .platform
                    .queue
                    .send(stage, &received.message, Duration::ZERO))
                .unwrap();
            }
        }
        self.platform
            .queue
            .acknowledge(stage, &received.receipt)
            .unwrap();
        true
    }

    /// `None` if it was killed.
    fn invoke(&mut self, function: &'static str, event: &Value) -> Option<Value> {
        let running = self.processes.remove(function);
        let mut process = running.unwrap_or_else(|| self.start(function));
        let deadline = (Timestamp::now() + TIMEOUT).as_millisecond();
        let headers = [
            ("Lambda-Runtime-Aws-Request-Id", "test".to_owned()),
            ("Lambda-Runtime-Deadline-Ms", deadline.to_string()),
        ];
        let next = process.request(&self.relay).unwrap();
        next.answer("200 OK", &headers, &event.to_string());
        let Some(response) = process.request(&self.relay) else {
            self.kills += 1;
            return None;
        };
        let answer: Value = serde_json::from_slice(&response.body).unwrap();
        assert!(response.head.contains("/response "), "{function}: {answer}");
        response.answer("202 Accepted", &[], "");
        self.processes.insert(function, process);
        Some(answer)
    }

    fn start(&self, function: &str) -> Process {
        let runtime_api = TcpListener::bind("127.0.0.1:0").unwrap();
        runtime_api.set_nonblocking(true).unwrap();
        let address = runtime_api.local_addr().unwrap().to_string();
        let mut command = Command::new(UNPACKED.join(function).join("bootstrap"));
        command
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| name.starts_with("AWS_")))
            .envs(&self.stack.outputs)
            .env("WorkSeconds", &self.stack.parameters["WorkSeconds"])
            .env(
                "AWS_LAMBDA_FUNCTION_MEMORY_SIZE",
                &self.stack.parameters["MemorySize"],
            )
            .env("AWS_LAMBDA_FUNCTION_NAME", function)
            .env("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST")
            .env("TMPDIR", self.scratch.path())
            .env("AWS_ENDPOINT_URL_DYNAMODB", &self.relay.url)
            .env("AWS_LAMBDA_RUNTIME_API", address);
        let child = command.stdout(Stdio::null()).spawn().unwrap();
        Process { child, runtime_api }
    }

    /// Spares the test the minute that this takes.
    fn let_lease_run_out(&self, message: &Message) {
        let Message::Lane(lane) = message else {
            return;
        };
        let key = Key::new(format!("leases/{lane}"), "lease");
        if let Some(item) = self.platform.metadata.get(&key).unwrap() {
            let mut lease: Value = serde_json::from_str(&item.value).unwrap();
            lease["record"]["expiresAt"] = json!(Timestamp::UNIX_EPOCH);
            let write = Write {
                key,
                expect: Expect::Version(item.version),
                action: Action::Put(lease.to_string()),
            };
            let version = Version(fastrand::u64(..).to_string());
            self.platform.metadata.transact(&version, &[write]).unwrap();
        }
    }
}

/// Deletes a function from the emulator.
async fn remove(stack: &Stack, function: &str) {
    let lambda = aws_sdk_lambda::Client::new(stack.aws.config());
    let name = format!("{}-{function}", stack.name);
    let mappings = lambda.list_event_source_mappings().function_name(&name);
    for mapping in mappings.send().await.unwrap().event_source_mappings() {
        let delete = lambda
            .delete_event_source_mapping()
            .set_uuid(mapping.uuid.clone());
        delete.send().await.unwrap();
    }
    let delete = lambda.delete_function().function_name(&name);
    delete.send().await.unwrap();
}

impl Process {
    /// Its next call of the runtime API, unless the relay stalls it first.
    fn request(&mut self, relay: &Relay) -> Option<Request> {
        while !relay.has_stalled() {
            assert_eq!(
                self.child.try_wait().unwrap(),
                None,
                "the function has ended"
            );
            match self.runtime_api.accept() {
                Ok((client, _)) => return Some(Request::read(client).unwrap()),
                Err(_) => sleep(Duration::from_millis(2)),
            }
        }
        None
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
