//! A faulty line to the emulator.

use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

use aws_config::SdkConfig;

use super::stack::{Stack, emulator};

/// The stack, through connections that each drop after `bytes` of answers.
pub fn dropping_after(bytes: u64, stack: &Stack) -> Stack {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || relay(&client, bytes));
        }
    });
    // Built anew, as a copy would go on preferring AWS_ENDPOINT_URL.
    let direct = stack.aws.config();
    let config = SdkConfig::builder()
        .behavior_version(direct.behavior_version().unwrap())
        .credentials_provider(direct.credentials_provider().unwrap())
        .http_client(direct.http_client().unwrap())
        .region(direct.region().cloned())
        .endpoint_url(endpoint);
    Stack::of(
        stack.aws.with_config(config.build()),
        stack.resources.clone(),
    )
}

fn relay(client: &TcpStream, bytes: u64) {
    let server = &TcpStream::connect(emulator()).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut { client }, &mut { server }));
        io::copy(&mut server.take(bytes), &mut { client }).ok();
        client.shutdown(Shutdown::Both).ok();
    });
}
