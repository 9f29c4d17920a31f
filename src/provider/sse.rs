//! Server-sent events. A last event with no blank line after it counts, and so does bare JSON,
//! in which Google reports an error; the crates for this drop both.

use std::io::{self, BufRead};

#[derive(Debug, Default, PartialEq)]
pub(super) struct Event {
    pub name: String,
    pub data: String,
    /// The data is whatever text stood outside any field.
    pub is_bare: bool,
}

pub(super) struct Events<R> {
    reader: R,
    bare: String,
    /// A line feed that comes next is the second half of the last line's ending.
    after_return: bool,
}

impl<R: BufRead> Events<R> {
    pub fn new(reader: R) -> Self {
        Events { reader, bare: String::new(), after_return: false }
    }

    fn line(&mut self) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        loop {
            let piece = self.reader.fill_buf()?;
            if piece.is_empty() && line.is_empty() {
                return Ok(None);
            }
            if std::mem::take(&mut self.after_return) && piece.starts_with(b"\n") {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', piece);
            line.extend_from_slice(&piece[..end.unwrap_or(piece.len())]);
            self.after_return = end.is_some_and(|end| piece[end] == b'\r');
            let used = end.map_or(piece.len(), |end| end + 1);
            self.reader.consume(used);
            if end.is_some() || used == 0 {
                return Ok(Some(encoding_rs::UTF_8.decode_with_bom_removal(&line).0.into_owned()));
            }
        }
    }

    pub fn next(&mut self) -> io::Result<Option<Event>> {
        let mut event = Event::default();
        while let Some(line) = self.line()? {
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            match field {
                "" if line.is_empty() && !event.data.is_empty() => break,
                "" | "id" | "retry" => {}
                "event" => event.name = value.trim().to_owned(),
                "data" => event.data.extend([value.strip_prefix(' ').unwrap_or(value), "\n"]),
                _ => self.bare.extend([&line, "\n"]),
            }
        }
        if event.data.is_empty() {
            (event.data, event.is_bare) = (std::mem::take(&mut self.bare), true);
        }
        Ok(event.data.pop().map(|_| event))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_line_ending_and_any_split_give_the_same_events() {
        for ending in ["\n", "\r\n", "\r"] {
            let stream =
                "\u{FEFF}event: a\n: remark\ndata: 修\ndata:复\n\n{\"error\": 1}\n\ndata: last".replace('\n', ending);
            for capacity in 1..12 {
                let mut events = Events::new(io::BufReader::with_capacity(capacity, stream.as_bytes()));
                let all: Vec<_> =
                    std::iter::from_fn(|| events.next().unwrap()).map(|e| (e.name, e.data, e.is_bare)).collect();
                let expected = [("a", "修\n复", false), ("", "last", false), ("", "{\"error\": 1}", true)];
                assert_eq!(all, expected.map(|(name, data, is_bare)| (name.to_owned(), data.to_owned(), is_bare)));
            }
        }
    }
}
