//! A progress bar on standard error.

use std::sync::Once;
use std::time::{Duration, Instant};

use indicatif::{ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner than this shows no bar.
const DELAY: Duration = Duration::from_millis(300);

/// It appears only on a terminal, once the work has taken a moment, and it clears itself when it is dropped.
pub struct ProgressBar {
    bar: indicatif::ProgressBar,
    started: Instant,
    shown: Once,
}

impl ProgressBar {
    pub(super) fn new(total: u64, template: &str) -> ProgressBar {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = indicatif::ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden());
        ProgressBar { bar: bar.with_style(style), started: Instant::now(), shown: Once::new() }
    }

    /// Shows the bar without waiting for the delay to pass.
    pub fn show(&self) {
        self.shown.call_once(|| {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.bar.tick();
        });
    }

    /// Takes the bar away while something is printed.
    pub fn suspend(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }

    pub fn advance(&self, by: u64) {
        if self.started.elapsed() > DELAY {
            self.show();
        }
        self.bar.inc(by);
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
