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
pub(crate) struct Origin {
    pub file: File,
    pub metadata: Metadata,
}

pub(crate) struct Source {
    pub path: PathBuf,
    pub origin: Option<Origin>,
    /// The encoding that a byte order mark announced. Pi refuses any such file.
    pub marked_as: Option<&'static Encoding>,
    pub is_archive: bool,
    /// The archive ends too early, and the text is what could be unpacked.
    pub is_cut_archive: bool,
    bytes: Bytes,
    text_start: usize,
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
        Self::new(path, bytes, Some(Origin { file, metadata }))
    }

    pub fn from_reader(name: &Path, reader: impl Read) -> Result<Self> {
        Self::new(name, spool(name, reader, MAX_PIPED_BYTES, "a pipe may carry")?, None)
    }

    pub fn from_bytes(name: &Path, bytes: Vec<u8>) -> Result<Self> {
        Self::new(name, Bytes::Held(bytes), None)
    }

    fn new(path: &Path, stored: Bytes, origin: Option<Origin>) -> Result<Self> {
        let mut is_cut_archive = false;
        let mut unpack = |decoder: &mut dyn Read| {
            let reader = UntilCut { decoder, was_cut: &mut is_cut_archive };
            spool(path, reader, MAX_UNPACKED_BYTES, "an archive may unpack to")
        };
        let unpacked = match *stored {
            [0x1f, 0x8b, ..] => Some(unpack(&mut flate2::bufread::MultiGzDecoder::new(&*stored))?),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(unpack(&mut zstd::Decoder::with_buffer(&*stored).during("unpack", path)?)?)
            }
            _ => None,
        };
        let is_archive = unpacked.is_some();
        let mut bytes = unpacked.unwrap_or(stored);
        let (marked_as, mut text_start) = Encoding::for_bom(&bytes).map_or((None, 0), |(name, len)| (Some(name), len));
        if let Some(Cow::Owned(text)) = marked_as.map(|encoding| encoding.decode(&bytes).0) {
            (bytes, text_start) = (Bytes::Held(text.into_bytes()), 0);
        }
        let fingerprint = fingerprint(&bytes);
        Ok(Self {
            path: path.to_owned(),
            origin,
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
        let (Bytes::Mapped(map), Some(origin), false) = (&self.bytes, &self.origin, self.is_archive) else {
            return Ok(());
        };
        let now = origin.file.metadata().during("read", &self.path)?;
        // An append makes the file longer, so a write that leaves its length alone went over old bytes.
        let was_overwritten =
            now.len() == origin.metadata.len() && now.modified().ok() != origin.metadata.modified().ok();
        if was_overwritten || now.len() < map.len() as u64 || fingerprint(map) != self.fingerprint {
            return Err(Error::Changed(self.path.clone()));
        }
        Ok(())
    }

    pub fn over_limit(&self, limit: String) -> Error {
        self.verify().err().unwrap_or(Error::OverLimit { path: self.path.clone(), limit })
    }
}

/// Takes the early end of an archive for its end, so that what came before can be saved.
struct UntilCut<'a> {
    decoder: &'a mut dyn Read,
    was_cut: &'a mut bool,
}

impl Read for UntilCut<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.decoder.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                *self.was_cut = true;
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

fn spool(path: &Path, mut reader: impl Read, limit: u64, limit_is_what: &str) -> Result<Bytes> {
    let over = |limit| Err(Error::OverLimit { path: path.to_owned(), limit });
    let mut store = tempfile::spooled_tempfile(LARGEST_HELD);
    let mut buffer = vec![0; 1 << 20];
    let (mut total, mut line_length) = (0, 0);
    loop {
        let piece = match reader.read(&mut buffer) {
            Ok(0) => break,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => &buffer[..read.during("read", path)?],
        };
        total += piece.len() as u64;
        line_length = memchr::memrchr(b'\n', piece).map_or(line_length + piece.len(), |at| piece.len() - at);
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
