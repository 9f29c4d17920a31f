//! A strict model server on loopback, for all four protocols.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::http::{Request, read_request};
use crate::support::protocol::{ANTHROPIC, COMPLETIONS, GOOGLE, RESPONSES, stream};
use crate::support::strict;

/// A request that the server has received.
#[derive(Clone)]
pub struct Seen {
    /// How many requests came before this one.
    pub number: usize,
    pub path: String,
    pub headers: HashMap<String, String>,
    /// Null if the body is not JSON.
    pub body: Value,
}

/// What the server does with a request.
pub enum Answer {
    /// Pi's blocks, streamed in the protocol that was asked for.
    Reply(Vec<Value>),
    /// The same, with the connection closed after this share of the stream.
    Cut(Vec<Value>, f64),
    /// A status, header lines and a body.
    Raw(u16, &'static str, String),
    /// The start of a stream, then nothing.
    Silence,
}

/// A running server.
pub struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

type Script = dyn Fn(&Seen) -> Answer + Send + Sync;

impl Mock {
    /// Starts a server that refuses what a real provider would refuse, and lets `script` answer the rest.
    pub fn start(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Mock { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let log = mock.seen.clone();
        let script = Arc::new(script);
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let log = log.clone();
                let script = script.clone();
                // An error only means that the client has left, which many tests make it do.
                std::thread::spawn(move || serve(connection, &log, &*script));
            }
        });
        mock
    }

    /// Starts a server that gives every request the same reply.
    pub fn saying(words: &'static str) -> Mock {
        Mock::start(move |_| Answer::Reply(vec![json!({ "type": "text", "text": words })]))
    }

    /// The requests so far, including those that were refused.
    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

/// Answers one request and closes the connection.
fn serve(connection: TcpStream, log: &Mutex<Vec<Seen>>, script: &Script) -> io::Result<()> {
    connection.set_nodelay(true)?;
    let mut reader = BufReader::new(connection);
    let Some(request) = read_request(&mut reader) else { return Ok(()) };
    let seen = record(request, log);
    let mut responder = Responder { client: reader.into_inner(), seed: seen.number as u64 };

    let Some(api) = api_of_path(&seen.path) else { return responder.refuse(404, "no such path") };
    if seen.body.is_null() {
        return responder.refuse(400, "not JSON");
    }
    if let Err(why) = strict::judge(api, &seen.body) {
        return responder.refuse(400, &why);
    }
    match script(&seen) {
        Answer::Reply(blocks) => responder.send(200, "", stream(api, &blocks).as_bytes()),
        Answer::Cut(blocks, share) => {
            let body = stream(api, &blocks);
            let length = (body.len() as f64 * share.min(1.0)) as usize;
            responder.send_head(200, "")?;
            responder.send_start_of(body.as_bytes(), length)
        }
        Answer::Raw(status, header_lines, body) => responder.send(status, header_lines, body.as_bytes()),
        Answer::Silence => {
            responder.send(200, "", b": waiting\n\n")?;
            // The client sends nothing more, so this waits until it hangs up.
            responder.client.read_exact(&mut [0])
        }
    }
}

fn record(request: Request, log: &Mutex<Vec<Seen>>) -> Seen {
    let body = serde_json::from_slice(&request.body).unwrap_or_default();
    let mut log = log.lock().unwrap();
    let seen = Seen { number: log.len(), path: request.path, headers: request.headers, body };
    log.push(seen.clone());
    seen
}

fn api_of_path(path: &str) -> Option<&'static str> {
    // A client that adds the version to a base URL that already has it would not reach a real server.
    if path.contains("/v1/v1") {
        return None;
    }
    let endpoints = [
        ("/v1/messages", ANTHROPIC),
        ("/v1/chat/completions", COMPLETIONS),
        ("/v1/responses", RESPONSES),
        (":streamGenerateContent?alt=sse", GOOGLE),
    ];
    let path = path.trim_end_matches("?beta=true");
    let (_, api) = endpoints.into_iter().find(|(ending, _)| path.ends_with(ending))?;
    Some(api)
}

/// Writes a response in pieces of random size, so that the client's reads end in the middle of events and characters.
struct Responder {
    client: TcpStream,
    seed: u64,
}

impl Responder {
    fn refuse(&mut self, status: u16, why: &str) -> io::Result<()> {
        let body = json!({ "error": { "message": why } });
        self.send(status, "", body.to_string().as_bytes())
    }

    fn send(&mut self, status: u16, header_lines: &str, body: &[u8]) -> io::Result<()> {
        self.send_head(status, header_lines)?;
        self.send_start_of(body, body.len())
    }

    fn send_head(&mut self, status: u16, header_lines: &str) -> io::Result<()> {
        write!(self.client, "HTTP/1.1 {status} X\r\nconnection: close\r\n{header_lines}\r\n")
    }

    fn send_start_of(&mut self, body: &[u8], length: usize) -> io::Result<()> {
        let mut random = fastrand::Rng::with_seed(self.seed);
        // A large body goes in larger pieces, or the pauses would add up to minutes.
        let size_limit = (body.len() / 100).max(40);
        let mut rest = &body[..length];
        while !rest.is_empty() {
            let size = random.usize(1..size_limit).min(rest.len());
            self.client.write_all(&rest[..size])?;
            rest = &rest[size..];
            std::thread::sleep(Duration::from_micros(20));
        }
        Ok(())
    }
}
