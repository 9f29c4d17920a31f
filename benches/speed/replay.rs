//! A replay against a server that answers every request after 100 ms.

use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;

use crate::clock::Race;
use crate::grow::text;
use crate::inputs::write_session;
use crate::mock::{APIS, read_request, stream};

const DELAY: Duration = Duration::from_millis(100);
const JOBS: u32 = 8;

/// It does not parse what it is sent, so that it leaves the cores to pisess.
fn serve(connection: TcpStream) {
    let body = stream(APIS[0], &[text("Done.")]);
    let answer = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    let mut reader = BufReader::new(connection);
    while read_request(&mut reader).is_some() {
        std::thread::sleep(DELAY);
        drop(reader.get_mut().write_all(answer.as_bytes()));
    }
}

pub fn run(scratch: &Path, random: &mut Rng) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|client| drop(std::thread::spawn(|| serve(client))))
    });
    let (path, output) = (scratch.join("recorded.jsonl"), scratch.join("replayed.jsonl"));
    write_session(&path, "long", 8_000_000, random);

    for steps in [100, 400] {
        let ideal = (DELAY * steps).div_f64(JOBS.into()).as_secs_f64();
        let rest = format!("--base-url=http://{address} --model=anthropic/new -o={}", output.display());
        let words = format!("replay {{}} --last {steps} --jobs {JOBS} {rest}");
        let mut race = Race::default();
        race.given("the ideal", ideal);
        race.writer(&words, &path, || drop(std::fs::remove_file(&output)));
        drop(race.run(&format!("{steps} steps against a server that answers after 100 ms"), &["the ideal"]));
    }
}
