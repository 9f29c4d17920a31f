//! A replay against a server that answers every request after 100 ms.

use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;

use crate::clock::Race;
use crate::grow::text;
use crate::http::read_request;
use crate::inputs::{Shape, write_session};
use crate::protocol::{ANTHROPIC, stream};

const DELAY: Duration = Duration::from_millis(100);
const JOBS: u32 = 8;

/// Answers each request on a connection. The bodies are not parsed, which leaves the cores to pisess.
fn serve(connection: TcpStream) {
    let body = stream(ANTHROPIC, &[text("Done.")]);
    let answer = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    let mut reader = BufReader::new(connection);
    while read_request(&mut reader).is_some() {
        std::thread::sleep(DELAY);
        // If the client has left, the next read ends the loop.
        let _ = reader.get_mut().write_all(answer.as_bytes());
    }
}

pub fn run(scratch: &Path, random: &mut Rng) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            std::thread::spawn(|| serve(client));
        }
    });
    let path = scratch.join("recorded.jsonl");
    let output = scratch.join("replayed.jsonl");
    write_session(&path, Shape::Long, 8_000_000, random);

    for steps in [100, 400] {
        let ideal = (DELAY * steps).div_f64(JOBS.into()).as_secs_f64();
        let rest = format!("--base-url=http://{address} --model=anthropic/new -o={}", output.display());
        let words = format!("replay {{}} --last {steps} --jobs {JOBS} {rest}");
        let mut race = Race::default();
        race.given("the ideal", ideal);
        race.writer(&words, &path, || {
            let _ = std::fs::remove_file(&output);
        });
        race.run(&format!("{steps} steps against a server that answers after 100 ms"), &["the ideal"]);
    }
}
