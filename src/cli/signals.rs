//! Ending cleanly on a signal.

#[cfg(unix)]
use signal_hook::{
    consts::{SIGINT, SIGTERM, SIGXFSZ},
    iterator::Signals,
};

fn stop() {
    pisess::edit::abandon_writes();
    super::render::note("\ninterrupted; no file is half-written");
    std::process::exit(130);
}

pub fn take_over() {
    pisess::survive_truncation();
    // This fails if the parent ignores any of the signals. Under `nohup`, a hang-up must stay ignored.
    if ctrlc::try_set_handler(stop).is_err() {
        #[cfg(unix)]
        if let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) {
            std::thread::spawn(move || signals.forever().for_each(|_| stop()));
        }
    }
    // With a handler, passing a limit on file size is an error like a full disk.
    #[cfg(unix)]
    drop(signal_hook::flag::register(SIGXFSZ, std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false))));
}
