//! The one way to the user: standard output, standard error, and questions on standard input.

mod output;
mod progress;
mod screen;
pub mod style;

use std::fmt;
use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use pisess::Session;

use super::text::{safe, safe_line};
use output::Output;
pub use progress::ProgressBar;
pub use screen::Screen;
use style::{RED, YELLOW};

pub struct Ui {
    output: Output,
    screen: Screen,
}

impl Ui {
    pub fn new() -> Ui {
        let screen = Screen::new(AutoStream::choice(&io::stdout()));
        // Without colour the renderers write no escape codes, so the stream need not search for any to strip.
        let colour = if screen.has_colour() { ColorChoice::Always } else { ColorChoice::AlwaysAnsi };
        Ui { output: Output::new(AutoStream::new(io::stdout(), colour)), screen }
    }

    /// All that a renderer needs if it returns text and does not write it.
    pub fn screen(&self) -> &Screen {
        &self.screen
    }

    /// Standard output, buffered. Text from a session must be made [`safe`] before it is written here.
    pub fn stdout(&self) -> impl Write + '_ {
        &self.output
    }

    /// From now on, each write to [`Ui::stdout`] fails if this session's file has been rewritten.
    pub fn watch(&self, session: &Session) {
        self.output.watch(session.watch());
    }

    /// Writes to standard output at once, past the buffer, and carries on if that fails.
    ///
    /// This is for a replay in progress, where a reader that has gone is no reason to lose replies that are paid for.
    pub fn print_live(&self, text: &str) {
        let mut stdout = io::stdout().lock();
        if stdout.write_all(text.as_bytes()).is_ok() {
            let _ = stdout.flush();
        }
    }

    pub fn error(&self, message: &str) {
        self.write_to_stderr(format_args!("{RED}error:{RED:#} {}", safe(message)));
    }

    pub fn warn(&self, message: &str) {
        self.write_to_stderr(format_args!("{YELLOW}warning:{YELLOW:#} {}", safe(message)));
    }

    /// Writes a message to standard error, with no label.
    pub fn note(&self, message: &str) {
        self.write_to_stderr(format_args!("{}", safe(message)));
    }

    /// The stream strips colour if standard error takes none. If it fails, there is nowhere left to say so.
    fn write_to_stderr(&self, line: fmt::Arguments) {
        let _ = writeln!(anstream::stderr(), "{line}");
    }

    /// A bar on standard error that counts up to `total`. The template is in the syntax of `indicatif`.
    pub fn progress(&self, total: u64, template: &str) -> ProgressBar {
        ProgressBar::new(total, template)
    }

    /// A bar for reading `total` bytes. A total of 0 means that the size is unknown, as it is for a pipe.
    pub fn reading_progress(&self, total: u64) -> ProgressBar {
        if total == 0 {
            self.progress(total, "{decimal_bytes} read")
        } else {
            self.progress(total, "{bar:30} {decimal_bytes} of {decimal_total_bytes}")
        }
    }

    /// Whether there is a person who can see a question and answer it.
    pub fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Asks a question. Any answer but `y` or `yes` means no.
    pub fn user_agrees(&self, question: &str) -> io::Result<bool> {
        write!(io::stderr(), "{} [y/N] ", safe_line(question))?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        let answer = answer.trim().to_lowercase();
        Ok(answer == "y" || answer == "yes")
    }
}
