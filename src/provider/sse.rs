//! Reading server-sent events.
//!
//! A last event with no blank line after it counts, and so does bare JSON, in which Google reports an error. The
//! crates for this format drop both.

use std::io::{self, BufRead};

#[derive(Debug, PartialEq)]
pub(super) struct ServerEvent {
    pub name: String,
    pub data: String,
    /// Whether this is no real event, but the text that stood outside any field. That comes last, all in one.
    pub is_bare: bool,
}

pub(super) struct EventReader<R> {
    reader: R,
    /// The lines so far that are no field of an event.
    bare_lines: String,
    /// Whether the last line ended in a carriage return, so that a line feed which comes next is part of that ending.
    is_after_return: bool,
}

impl<R: BufRead> EventReader<R> {
    pub fn new(reader: R) -> Self {
        EventReader { reader, bare_lines: String::new(), is_after_return: false }
    }

    pub fn next_event(&mut self) -> io::Result<Option<ServerEvent>> {
        let mut name = String::new();
        let mut data = String::new();
        while let Some(line) = self.next_line()? {
            if line.is_empty() && !data.is_empty() {
                break;
            }
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            match field {
                // A line with no field's name is a comment.
                "" | "id" | "retry" => {}
                "event" => name = value.trim().to_owned(),
                "data" => push_line(&mut data, value.strip_prefix(' ').unwrap_or(value)),
                _ => push_line(&mut self.bare_lines, &line),
            }
        }
        let is_bare = data.is_empty();
        if is_bare {
            data = std::mem::take(&mut self.bare_lines);
        }
        if data.is_empty() {
            return Ok(None);
        }
        // The last line's ending is no part of the data.
        data.pop();
        Ok(Some(ServerEvent { name, data, is_bare }))
    }

    /// A line may end in a line feed, a carriage return, both, or the end of the stream.
    fn next_line(&mut self) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        loop {
            let piece = self.reader.fill_buf()?;
            if piece.is_empty() {
                return Ok(if line.is_empty() { None } else { Some(decode_line(&line)) });
            }
            let completes_ending = self.is_after_return && piece[0] == b'\n';
            self.is_after_return = false;
            if completes_ending {
                self.reader.consume(1);
                continue;
            }
            if let Some(end) = memchr::memchr2(b'\n', b'\r', piece) {
                line.extend_from_slice(&piece[..end]);
                self.is_after_return = piece[end] == b'\r';
                self.reader.consume(end + 1);
                return Ok(Some(decode_line(&line)));
            }
            line.extend_from_slice(piece);
            let length = piece.len();
            self.reader.consume(length);
        }
    }
}

fn decode_line(line: &[u8]) -> String {
    let (text, _had_errors) = encoding_rs::UTF_8.decode_with_bom_removal(line);
    text.into_owned()
}

fn push_line(lines: &mut String, line: &str) {
    lines.push_str(line);
    lines.push('\n');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_line_ending_and_any_split_give_the_same_events() {
        let expected = [
            ServerEvent { name: "a".into(), data: "修\n复".into(), is_bare: false },
            ServerEvent { name: String::new(), data: "last".into(), is_bare: false },
            ServerEvent { name: String::new(), data: "{\"error\": 1}".into(), is_bare: true },
        ];
        for ending in ["\n", "\r\n", "\r"] {
            let stream =
                "\u{FEFF}event: a\n: remark\ndata: 修\ndata:复\n\n{\"error\": 1}\n\ndata: last".replace('\n', ending);
            for capacity in 1..12 {
                let mut reader = EventReader::new(io::BufReader::with_capacity(capacity, stream.as_bytes()));
                let mut events = Vec::new();
                while let Some(event) = reader.next_event().unwrap() {
                    events.push(event);
                }
                assert_eq!(events, expected);
            }
        }
    }
}
