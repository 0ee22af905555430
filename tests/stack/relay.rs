//! A loopback relay in front of the emulator's DynamoDB, which stalls its caller at one commit
//! boundary. Each transaction has one before it and one after.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::thread;

use crate::http::Request;
use crate::support::variable;

pub struct Relay {
    pub url: String,
    trap: Arc<Trap>,
}

struct Trap {
    boundaries_left: AtomicI64,
    has_caught: AtomicBool,
}

impl Relay {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let trap = Arc::new(Trap {
            boundaries_left: AtomicI64::new(-1),
            has_caught: AtomicBool::new(false),
        });
        let relay = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            trap: trap.clone(),
        };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let trap = trap.clone();
                thread::spawn(move || trap.relay(client));
            }
        });
        relay
    }

    /// Counts from 0, and from now.
    pub fn stall_at(&self, boundary: i64) {
        self.trap.boundaries_left.store(boundary, SeqCst);
    }

    /// Says so once.
    pub fn has_stalled(&self) -> bool {
        self.trap.has_caught.swap(false, SeqCst)
    }
}

impl Trap {
    fn relay(&self, client: TcpStream) -> io::Result<()> {
        let mut request = Request::read(client)?;
        let is_commit = request.head.contains(".TransactWriteItems");
        let catches = || is_commit && self.boundaries_left.fetch_sub(1, SeqCst) == 0;
        if !catches() {
            let emulator = variable("AWS_ENDPOINT_URL");
            let answer = request.pass_to(emulator.trim_start_matches("http://"))?;
            if !catches() {
                return request.client.write_all(&answer);
            }
        }
        self.has_caught.store(true, SeqCst);
        // No answer, until the caller is gone.
        io::copy(&mut request.client, &mut io::sink()).map(drop)
    }
}
