//! Reads HTTP requests, for the servers that the tests and the benchmark run on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;

pub struct Request {
    pub path: String,
    /// The names are in lower case.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

/// The next request on a connection, or `None` if the client has left or sent something else.
pub fn read_request(reader: &mut BufReader<TcpStream>) -> Option<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let bytes_read = reader.read_until(b'\n', &mut head).ok()?;
        if bytes_read == 0 {
            return None;
        }
    }
    let mut header_slots = [httparse::EMPTY_HEADER; 32];
    let mut parsed = httparse::Request::new(&mut header_slots);
    parsed.parse(&head).ok()?;

    let mut headers = HashMap::new();
    for header in parsed.headers.iter() {
        headers.insert(header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned());
    }
    let length = headers.get("content-length")?.parse().ok()?;
    let mut body = vec![0; length];
    reader.read_exact(&mut body).ok()?;
    Some(Request { path: parsed.path?.to_owned(), headers, body })
}
