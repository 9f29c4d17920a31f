//! The text of one session, from a file, a pipe or an archive.

use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use memmap2::Mmap;
use tempfile::SpooledData;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{MAX_LINE_BYTES, MAX_PIPED_BYTES, MAX_UNPACKED_BYTES, line_limit, map};
use crate::error::{During, Error, Result};

/// Below this, setting up a map costs more than reading.
const SMALLEST_MAPPED: u64 = 256 << 10;
/// A longer stream goes to an unnamed temporary file, to keep it off the heap.
const LARGEST_HELD: usize = 32 << 20;

enum Bytes {
    Mapped(Mmap),
    Held(Vec<u8>),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Mapped(map) => map,
            Bytes::Held(bytes) => bytes,
        }
    }
}

/// The regular file that a source was read from, and its state at that moment.
pub(crate) struct OpenFile {
    pub file: File,
    pub metadata: Metadata,
}

/// The text of one session.
pub(crate) struct Source {
    pub path: PathBuf,
    /// `None` for a pipe, or for bytes in memory.
    pub opened: Option<OpenFile>,
    /// The encoding that a byte order mark announced. Pi refuses any such file.
    pub marked_as: Option<&'static Encoding>,
    pub is_archive: bool,
    /// The archive ends too early, and the text is what could be unpacked.
    pub is_cut_archive: bool,
    bytes: Bytes,
    /// The length of the byte order mark, if `bytes` still has one.
    text_start: usize,
    /// Of `bytes`, when they were opened.
    fingerprint: u64,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path).during("open", path)?;
        let metadata = file.metadata().during("open", path)?;
        if !metadata.is_file() {
            return Self::from_reader(path, file);
        }
        let bytes = if metadata.len() < SMALLEST_MAPPED {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).during("read", path)?;
            Bytes::Held(bytes)
        } else {
            Bytes::Mapped(map::map(&file).during("map", path)?)
        };
        Self::new(path, bytes, Some(OpenFile { file, metadata }))
    }

    pub fn from_reader(name: &Path, reader: impl Read) -> Result<Self> {
        Self::new(name, spool(name, reader, MAX_PIPED_BYTES, "a pipe may carry")?, None)
    }

    pub fn from_bytes(name: &Path, bytes: Vec<u8>) -> Result<Self> {
        Self::new(name, Bytes::Held(bytes), None)
    }

    fn new(path: &Path, stored: Bytes, opened: Option<OpenFile>) -> Result<Self> {
        let mut unpacked = None;
        let mut is_cut_archive = false;
        if let Some(decoder) = archive_decoder(&stored).during("unpack", path)? {
            let mut reader = UntilCut { decoder, was_cut: false };
            unpacked = Some(spool(path, &mut reader, MAX_UNPACKED_BYTES, "an archive may unpack to")?);
            is_cut_archive = reader.was_cut;
        }
        let is_archive = unpacked.is_some();
        let mut bytes = unpacked.unwrap_or(stored);

        let mut marked_as = None;
        let mut text_start = 0;
        if let Some((encoding, mark_length)) = Encoding::for_bom(&bytes) {
            marked_as = Some(encoding);
            match encoding.decode(&bytes).0 {
                Cow::Borrowed(_) => text_start = mark_length,
                Cow::Owned(text) => bytes = Bytes::Held(text.into_bytes()),
            }
        }
        let fingerprint = fingerprint(&bytes);
        Ok(Self {
            path: path.to_owned(),
            opened,
            marked_as,
            is_archive,
            is_cut_archive,
            bytes,
            text_start,
            fingerprint,
        })
    }

    pub fn text(&self) -> &[u8] {
        &self.bytes[self.text_start..]
    }

    /// Fails if the mapped file was cut or rewritten since it was opened. An append does no harm.
    pub fn verify(&self) -> Result<()> {
        // Only a map of the file itself can change. Anything else is our own copy.
        let Bytes::Mapped(map) = &self.bytes else { return Ok(()) };
        let Some(opened) = &self.opened else { return Ok(()) };
        if self.is_archive {
            return Ok(());
        }
        let now = opened.file.metadata().during("read", &self.path)?;
        // An append makes the file longer, so a write that leaves its length alone went over old bytes.
        let was_overwritten =
            now.len() == opened.metadata.len() && now.modified().ok() != opened.metadata.modified().ok();
        if was_overwritten || now.len() < map.len() as u64 || fingerprint(map) != self.fingerprint {
            return Err(Error::Changed(self.path.clone()));
        }
        Ok(())
    }

    /// The error for a text that is past a limit, unless it only seems so because the file changed while it was read.
    pub fn over_limit(&self, limit: String) -> Error {
        match self.verify() {
            Ok(()) => Error::OverLimit { path: self.path.clone(), limit },
            Err(changed) => changed,
        }
    }
}

/// A reader that unpacks the bytes, if they start as gzip or zstd does.
fn archive_decoder(stored: &[u8]) -> io::Result<Option<Box<dyn Read + '_>>> {
    Ok(match stored {
        [0x1f, 0x8b, ..] => Some(Box::new(flate2::bufread::MultiGzDecoder::new(stored))),
        // A zstd file may also start with a frame that is to be skipped.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Some(Box::new(zstd::Decoder::with_buffer(stored)?))
        }
        _ => None,
    })
}

/// Reads an archive that ends too early as if it ended there, so that what came before can be saved.
struct UntilCut<'a> {
    decoder: Box<dyn Read + 'a>,
    was_cut: bool,
}

impl Read for UntilCut<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.decoder.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.was_cut = true;
                Ok(0)
            }
            read => read,
        }
    }
}

/// A hash of both ends and of some places between, cheap enough to take before each write to the terminal.
fn fingerprint(bytes: &[u8]) -> u64 {
    const SAMPLES: usize = 16;
    let length = bytes.len().min(256);
    let last_start = bytes.len() - length;
    let mut hash = xxh3_64(&bytes[last_start..]);
    for sample in 0..SAMPLES {
        hash = xxh3_64_with_seed(&bytes[last_start / SAMPLES * sample..][..length], hash);
    }
    hash
}

/// Reads a stream to its end, but stops as soon as it or one of its lines is past the limit.
fn spool(path: &Path, mut reader: impl Read, limit: u64, limit_is_what: &str) -> Result<Bytes> {
    let over = |limit| Err(Error::OverLimit { path: path.to_owned(), limit });
    let mut store = tempfile::spooled_tempfile(LARGEST_HELD);
    let mut buffer = vec![0; 1 << 20];
    let mut total = 0;
    let mut line_length = 0;
    loop {
        let piece = match reader.read(&mut buffer) {
            Ok(0) => break,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => &buffer[..read.during("read", path)?],
        };
        total += piece.len() as u64;
        match memchr::memrchr(b'\n', piece) {
            Some(line_feed) => line_length = piece.len() - line_feed,
            None => line_length += piece.len(),
        }
        if line_length > MAX_LINE_BYTES {
            return over(line_limit());
        }
        if total > limit {
            return over(format!("{limit_is_what} {} GiB", limit >> 30));
        }
        store.write_all(piece).during("make a temporary copy of", path)?;
    }
    store.rewind().during("read", path)?;
    Ok(match store.into_inner() {
        SpooledData::InMemory(cursor) => Bytes::Held(cursor.into_inner()),
        SpooledData::OnDisk(file) => Bytes::Mapped(map::map(&file).during("map", path)?),
    })
}
