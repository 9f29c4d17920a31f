//! The side files that lie beside a session.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// After this, a file that the user has put into the folder must be seen.
const LISTING_LASTS: Duration = Duration::from_secs(1);

/// The names in one folder, sorted. Listing it again for each of its sessions would take quadratic time.
#[derive(Default)]
pub(crate) struct Listing(Vec<OsString>);

impl Listing {
    pub fn of(folder: &Path) -> io::Result<Listing> {
        let mut names = folder.read_dir()?.map(|file| Ok(file?.file_name())).collect::<io::Result<Vec<_>>>()?;
        names.sort_unstable_by(|a, b| a.as_encoded_bytes().cmp(b.as_encoded_bytes()));
        Ok(Listing(names))
    }

    /// Each name that is `start` and then some text, with that text.
    pub fn starting_with<'a>(&'a self, start: &'a OsStr) -> impl Iterator<Item = (&'a OsString, &'a str)> {
        let start = start.as_encoded_bytes();
        self.0[self.0.partition_point(|name| name.as_encoded_bytes() < start)..]
            .iter()
            .map_while(move |name| Some((name, name.as_encoded_bytes().strip_prefix(start)?)))
            .filter_map(|(name, rest)| Some((name, str::from_utf8(rest).ok()?)))
    }
}

struct Remembered {
    folder: PathBuf,
    taken: Instant,
    listing: Listing,
}

/// A name beside `path`, cut to the length that file systems allow.
pub(super) fn side_name(path: &Path, prefix: &str, suffix: &str) -> PathBuf {
    let own = path.file_name().unwrap_or_default();
    let mut name = OsString::from(prefix);
    match own.as_encoded_bytes() {
        long if long.len() > 200 => name.push(format!("{:016x}", xxhash_rust::xxh3::xxh3_64(long))),
        _ => name.push(own),
    }
    name.push(suffix);
    path.with_file_name(name)
}

/// The numbered side files of `path` with this ending: number, hash and path, oldest first.
pub(super) fn side_files(path: &Path, ending: &str) -> io::Result<Vec<(u32, Option<u64>, PathBuf)>> {
    thread_local! {
        static LAST: Cell<Option<Remembered>> = const { Cell::new(None) };
    }
    let folder = path.parent().unwrap_or(path);
    let holds = |last: &Remembered| {
        last.folder == folder
            && last.taken.elapsed() < LISTING_LASTS
            && path.metadata().is_ok_and(|file| is_long_untouched(&file))
    };
    let current = match LAST.take().filter(holds) {
        Some(last) => last,
        None => Remembered { folder: folder.to_owned(), taken: Instant::now(), listing: Listing::of(folder)? },
    };
    let stem = side_name(path, "", ".pisess-");
    let numbered = |(name, rest): (&OsString, &str)| {
        let middle = rest.strip_suffix(ending)?;
        let (number, hash) = middle.split_once('-').unwrap_or((middle, ""));
        Some((number.parse().ok()?, u64::from_str_radix(hash, 16).ok(), folder.join(name)))
    };
    let mut found: Vec<_> =
        current.listing.starting_with(stem.file_name().unwrap_or_default()).filter_map(numbered).collect();
    found.sort();
    LAST.set(Some(current));
    Ok(found)
}

/// Whether no pisess can have given a session a side file since any listing that still lasts.
/// Each link to it and each rename sets its change time, which the coarsest file systems keep in steps of 2 s.
#[cfg(unix)]
fn is_long_untouched(file: &Metadata) -> bool {
    let changed = std::os::unix::fs::MetadataExt::ctime(file);
    changed + 2 + (LISTING_LASTS.as_secs() as i64) < crate::time::now() / 1000
}

#[cfg(not(unix))]
fn is_long_untouched(_: &Metadata) -> bool {
    false
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_listing_serves_the_next_session_unless_that_has_been_touched() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for name in ["a.jsonl", "b.jsonl", "b.jsonl.pisess-10-ff.bak", "b.jsonl.pisess-9-0a.bak", "c.jsonl"] {
            fs::write(path(name), "").unwrap();
        }
        while !is_long_untouched(&path("c.jsonl").metadata().unwrap()) {
            std::thread::sleep(LISTING_LASTS / 10);
        }
        let numbers = |name: &str| {
            side_files(&path(name), ".bak").unwrap().into_iter().map(|(number, ..)| number).collect::<Vec<_>>()
        };
        assert_eq!((numbers("a.jsonl"), numbers("b.jsonl")), (vec![], vec![9, 10]));
        fs::hard_link(path("a.jsonl"), path("a.jsonl.pisess-1-00.bak")).unwrap();
        assert_eq!(numbers("a.jsonl"), [1]);
        fs::write(path("c.jsonl.pisess-4-00.bak"), "").unwrap();
        std::thread::sleep(LISTING_LASTS);
        assert_eq!(numbers("c.jsonl"), [4]);
    }
}
