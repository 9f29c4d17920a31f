//! How text is to look for this user: colour, width and time zone.

use std::fmt::Display;
use std::sync::{Arc, LazyLock};

use anstream::ColorChoice;
use anstyle::Style;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use textwrap::{WordSeparator, WordSplitter, WrapAlgorithm};

use crate::cli::text::safe;

const MIN_WIDTH: usize = 40;
const MAX_WIDTH: usize = 1000;
const ASSUMED_WIDTH: usize = 120;

/// The part of the `Ui` that renderers share among threads. It cannot write anything.
pub struct Screen {
    has_colour: bool,
    known_width: Option<usize>,
    /// Finding the zone takes a few milliseconds, and most commands never need it.
    zone: Arc<LazyLock<TimeZone>>,
}

impl Screen {
    /// A width that no line reaches, with room left to add to it.
    pub const ENDLESS_WIDTH: usize = usize::MAX / 2;

    pub(super) fn new(colour: ColorChoice) -> Screen {
        let width = width_from_environment().or_else(width_of_terminal);
        Screen {
            has_colour: colour != ColorChoice::Never,
            known_width: width.map(|width| width.clamp(MIN_WIDTH, MAX_WIDTH)),
            zone: Arc::new(LazyLock::new(TimeZone::system)),
        }
    }

    pub fn has_colour(&self) -> bool {
        self.has_colour
    }

    pub fn paint(&self, style: Style, text: impl Display) -> String {
        if self.has_colour { format!("{style}{text}{style:#}") } else { text.to_string() }
    }

    /// The width, if `COLUMNS` gives one or the output goes to a terminal. Text is wrapped only to a known width.
    pub fn known_width(&self) -> Option<usize> {
        self.known_width
    }

    /// The width that tables and single lines are cut to. It is a guess if the width is not known.
    pub fn width(&self) -> usize {
        self.known_width.unwrap_or(ASSUMED_WIDTH)
    }

    /// Makes `text` safe and wraps it.
    pub fn wrap(&self, text: &str) -> String {
        self.wrap_after("", text)
    }

    /// Like `wrap`, with `label` in front of the first line and as much blank space in front of the others.
    pub fn wrap_after(&self, label: &str, text: &str) -> String {
        let indent = " ".repeat(textwrap::core::display_width(label));
        // Lines break only at spaces, so that paths and commands stay whole and can be copied.
        let options = textwrap::Options::new(self.known_width.unwrap_or(Screen::ENDLESS_WIDTH))
            .initial_indent(label)
            .subsequent_indent(&indent)
            .break_words(false)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation)
            .wrap_algorithm(WrapAlgorithm::FirstFit);
        textwrap::fill(&safe(text), options)
    }

    /// The date and time in the user's zone, or the empty string if there is no valid time.
    pub fn local_time(&self, millis: Option<i64>) -> String {
        match millis.map(Timestamp::from_millisecond) {
            Some(Ok(time)) => self.zone.to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string(),
            _ => String::new(),
        }
    }

    /// Starts to look for the time zone, for a command that will print times and has other work to do first.
    pub fn find_zone_in_background(&self) {
        let zone = Arc::clone(&self.zone);
        rayon::spawn(move || {
            LazyLock::force(&zone);
        });
    }
}

fn width_from_environment() -> Option<usize> {
    std::env::var("COLUMNS").ok()?.parse().ok()
}

fn width_of_terminal() -> Option<usize> {
    let (terminal_size::Width(columns), _) = terminal_size::terminal_size_of(std::io::stdout())?;
    Some(columns.into())
}
