//! JSON output: one object on one line, which starts with the version of its schema.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Map, Value};

use super::parallel::draw_in_batches;
use crate::cli::text::inert_json;
use crate::cli::ui::Ui;
use crate::cli::views::transcript::Transcript;

const SCHEMA: u8 = 1;

#[derive(Serialize)]
struct Envelope<T> {
    schema: u8,
    #[serde(flatten)]
    fields: T,
}

impl<T> Envelope<T> {
    fn around(fields: T) -> Envelope<T> {
        Envelope { schema: SCHEMA, fields }
    }
}

/// Compact JSON that a terminal does not act on, with values from a session exactly as they were stored.
pub fn encode(value: &impl Serialize) -> String {
    inert_json(pisess::json::to_string(value))
}

/// Writes `schema`, and then the fields of `fields`.
pub fn write(ui: &Ui, fields: &impl Serialize) -> io::Result<()> {
    writeln!(ui.stdout(), "{}", encode(&Envelope::around(fields)))
}

pub fn write_transcript(ui: &Ui, transcript: &Transcript) -> io::Result<()> {
    let mut list = StreamedList::start(ui, &transcript.head_json(), "entries")?;
    let path = &transcript.path;
    for entry in draw_in_batches(path.len(), |place| encode(&transcript.entry_json(path[place]))) {
        list.push_encoded(&entry)?;
    }
    list.finish()
}

/// An object whose last field is a list that is too large to hold, and so is written an item at a time.
pub struct StreamedList<'ui> {
    ui: &'ui Ui,
    is_empty: bool,
}

impl<'ui> StreamedList<'ui> {
    /// Writes `schema` and the fields of `head`, and opens a list under the key `name`.
    pub fn start(ui: &'ui Ui, head: &impl Serialize, name: &str) -> io::Result<StreamedList<'ui>> {
        let head = serde_json::to_value(Envelope::around(head))?;
        let fields: Map<String, Value> = serde_json::from_value(head)?;
        let mut out = ui.stdout();
        write!(out, "{{")?;
        for (key, value) in &fields {
            write!(out, "{}:{},", encode(key), encode(value))?;
        }
        write!(out, "{}:[", encode(&name))?;
        Ok(StreamedList { ui, is_empty: true })
    }

    pub fn push(&mut self, item: &impl Serialize) -> io::Result<()> {
        self.push_encoded(&encode(item))
    }

    fn push_encoded(&mut self, item: &str) -> io::Result<()> {
        let comma = if self.is_empty { "" } else { "," };
        self.is_empty = false;
        write!(self.ui.stdout(), "{comma}{item}")
    }

    pub fn finish(self) -> io::Result<()> {
        writeln!(self.ui.stdout(), "]}}")
    }
}
