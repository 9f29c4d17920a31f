//! Mapping a file, and outliving its truncation. All of the crate's `unsafe` is here.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use memmap2::Mmap;

static SHRANK: AtomicBool = AtomicBool::new(false);

pub(super) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: another program can change the file under the map. Parsers work on copies of its
    // bytes, and `Source::verify` rejects whatever was computed from a file that was rewritten.
    unsafe { Mmap::map(file) }
}

/// Whether a mapped file lost its end since [`survive_truncation`]. Output made since is suspect.
pub fn a_mapped_file_shrank() -> bool {
    SHRANK.load(Ordering::Relaxed)
}

/// Makes the lost part of a mapped file read as zeros, where it would otherwise end the process.
///
/// Pi truncates a session in place when it migrates it. This takes over `SIGBUS` for the whole
/// process, so it is for a program to call, not for a library. Windows needs nothing: it does not
/// let a mapped file shrink.
pub fn survive_truncation() {
    #[cfg(unix)]
    {
        use std::sync::atomic::AtomicUsize;
        static PAGE: AtomicUsize = AtomicUsize::new(0);

        extern "C" fn fill_with_zeros(_: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
            SHRANK.store(true, Ordering::Relaxed);
            let page = PAGE.load(Ordering::Relaxed);
            let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_FIXED;
            // SAFETY: the kernel passes a valid `info`; the page replaced is the one that has no
            // file behind it any more; `mmap` and `signal` are plain system calls.
            unsafe {
                let start = (*info).si_addr().map_addr(|address| address - address % page);
                if libc::mmap(start, page, libc::PROT_READ, flags, -1, 0) == libc::MAP_FAILED {
                    libc::signal(libc::SIGBUS, libc::SIG_DFL);
                }
            }
        }

        // SAFETY: all zeros is a valid `sigaction`, and the handler has the `SA_SIGINFO` signature.
        unsafe {
            PAGE.store(libc::sysconf(libc::_SC_PAGESIZE) as usize, Ordering::Relaxed);
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = fill_with_zeros as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
        }
    }
}
