//! Standard output, which lets nothing through that was read from a file while it was being rewritten.

use std::io::{self, BufWriter, Stdout, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anstream::AutoStream;
use pisess::Watch;

const BUFFER_BYTES: usize = 64 * 1024;

/// The lock is there so that a `Ui` can be shared with the threads of a replay and the one that waits for a signal.
pub struct Output(Mutex<BufWriter<WatchedStream>>);

impl Output {
    pub fn new(stream: AutoStream<Stdout>) -> Output {
        let watched = WatchedStream { stream, watches: Vec::new() };
        Output(Mutex::new(BufWriter::with_capacity(BUFFER_BYTES, watched)))
    }

    pub fn watch(&self, watch: Watch) {
        self.lock().get_mut().watches.push(watch);
    }

    fn lock(&self) -> MutexGuard<'_, BufWriter<WatchedStream>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for &Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.lock().flush()
    }
}

/// This sits under the buffer, so the files are checked once for each full buffer and not for each line.
struct WatchedStream {
    stream: AutoStream<Stdout>,
    watches: Vec<Watch>,
}

impl Write for WatchedStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for watch in &self.watches {
            watch.verify().map_err(io::Error::other)?;
        }
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
