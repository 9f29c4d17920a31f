//! Standard output, which lets nothing through that was read from a file while it was being rewritten.

use std::cell::RefCell;
use std::io::{self, Stdout, Write};

use anstream::{AutoStream, ColorChoice};
use pisess::{Session, Watch};

use super::render;

pub struct Output {
    stream: AutoStream<Stdout>,
    watched: RefCell<Vec<Watch>>,
}

impl Output {
    pub fn new() -> Output {
        let choice = if render::has_colour() { ColorChoice::Always } else { ColorChoice::AlwaysAnsi };
        Output { stream: AutoStream::new(io::stdout(), choice), watched: RefCell::default() }
    }

    /// From now on, each write fails if this session's file has been rewritten.
    pub fn watch(&self, session: &Session) {
        self.watched.borrow_mut().push(session.watch());
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for watch in self.watched.get_mut() {
            watch.verify().map_err(io::Error::other)?;
        }
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
