//! Enough of HTTP for the tests' own servers, which take one request a connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

pub struct Request {
    pub client: TcpStream,
    /// The request line and the headers, each with its line end.
    pub head: String,
    pub body: Vec<u8>,
}

impl Request {
    pub fn read(client: TcpStream) -> io::Result<Self> {
        let (mut reader, mut head, mut length) = (BufReader::new(&client), String::new(), 0);
        loop {
            let mut line = String::new();
            if reader.read_line(&mut line)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if line == "\r\n" {
                break;
            }
            if let Some(number) = line.to_lowercase().strip_prefix("content-length:") {
                length = number.trim().parse().unwrap();
            }
            head += &line;
        }
        let mut body = vec![0; length];
        reader.read_exact(&mut body)?;
        Ok(Self { client, head, body })
    }

    pub fn answer(mut self, status: &str, headers: &[(&str, String)], body: &str) {
        let mut answer = format!("HTTP/1.1 {status}\r\nConnection: close\r\n");
        for (name, value) in headers {
            answer += &format!("{name}: {value}\r\n");
        }
        answer += &format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.client.write_all(answer.as_bytes()).unwrap();
    }

    /// Returns the server's whole answer.
    pub fn pass_to(&self, server: &str) -> io::Result<Vec<u8>> {
        let (mut server, mut answer) = (TcpStream::connect(server)?, Vec::new());
        let head = format!("{}Connection: close\r\n\r\n", self.head);
        server.write_all(&[head.as_bytes(), &self.body].concat())?;
        server.read_to_end(&mut answer)?;
        Ok(answer)
    }
}
