//! Ending cleanly on a signal.

use std::sync::Arc;

use super::status::Status;
use super::ui::Ui;

/// Installs the handlers. A signal whose handler cannot be installed keeps its default effect.
pub fn take_over(ui: Arc<Ui>) {
    pisess::survive_truncation();
    platform::on_interrupt(move || {
        pisess::edit::abandon_writes();
        ui.note("\ninterrupted; no file is half-written");
        std::process::exit(Status::Interrupted.code().into());
    });
    #[cfg(unix)]
    platform::survive_file_size_limit();
}

#[cfg(unix)]
mod platform {
    use std::io::{self, IsTerminal};
    use std::sync::Arc;
    use std::{fs, thread};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    use signal_hook::iterator::Signals;

    pub fn on_interrupt(stop: impl FnOnce() + Send + 'static) {
        let mut wanted = vec![SIGINT, SIGTERM];
        // A handler would undo `nohup`, which works by starting us with the hang-up ignored.
        if !is_hang_up_ignored() {
            wanted.push(SIGHUP);
        }
        let Ok(mut signals) = Signals::new(wanted) else { return };
        thread::spawn(move || {
            if signals.forever().next().is_some() {
                stop();
            }
        });
    }

    fn is_hang_up_ignored() -> bool {
        match ignored_signals() {
            Some(mask) => mask & (1 << (SIGHUP - 1)) != 0,
            // Other systems tell only through `unsafe`. We guess from this: `nohup` leaves neither on the terminal.
            None => !io::stdout().is_terminal() && !io::stderr().is_terminal(),
        }
    }

    /// On Linux, the signals that this process ignores. The lowest bit stands for signal 1.
    fn ignored_signals() -> Option<u128> {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
        u128::from_str_radix(mask.trim(), 16).ok()
    }

    /// With any handler in place, passing the limit on file size is an error like a full disk, and does not kill us.
    pub fn survive_file_size_limit() {
        let _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
    }
}

#[cfg(windows)]
mod platform {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::thread;
    use std::time::Duration;

    use signal_hook::consts::{SIGBREAK, SIGINT};

    const POLL_INTERVAL: Duration = Duration::from_millis(20);

    /// On Windows `signal_hook` cannot wait for a signal. It can set a flag, so a thread watches one.
    pub fn on_interrupt(stop: impl FnOnce() + Send + 'static) {
        let is_interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGBREAK] {
            let _ = signal_hook::flag::register(signal, Arc::clone(&is_interrupted));
        }
        thread::spawn(move || {
            while !is_interrupted.load(Ordering::Relaxed) {
                thread::sleep(POLL_INTERVAL);
            }
            stop();
        });
    }
}
