//! Puts a line together piece by piece, and keeps track of where in its JSON the last piece ended.
//!
//! It follows only strings and brackets, and checks no grammar, so it works on text that is damaged in other ways too.

use std::ops::Range;

use memchr::memmem;

use crate::json;
use crate::read::salvage::syntax::{PAYLOAD_KEYS, UNICODE_ESCAPE_DIGITS, closer_of, is_short_escape, is_text_key};

#[derive(Default)]
pub(super) struct LineJoiner {
    /// All the pieces so far.
    pub line: Vec<u8>,
    /// The closing bracket of each object and list that is open.
    closers: Vec<u8>,
    /// Where the text of the string that is open starts.
    string_start: Option<usize>,
    /// The string that is open is a key.
    in_key: bool,
    /// The last byte is a backslash that starts an escape.
    in_escape: bool,
    /// Where the text of the last whole key is.
    last_key: Range<usize>,
    /// The last byte outside strings that is not white space.
    last_token: u8,
    /// Inside a payload: how many brackets were open just after its own. Any string there may be text.
    payload_depth: Option<usize>,
}

impl LineJoiner {
    pub fn append(&mut self, piece: &[u8]) {
        for &byte in piece {
            self.line.push(byte);
            if let Some(string_start) = self.string_start {
                self.read_inside_string(byte, string_start);
            } else if !byte.is_ascii_whitespace() {
                self.read_outside_strings(byte);
            }
        }
    }

    fn read_inside_string(&mut self, byte: u8, string_start: usize) {
        if self.in_escape {
            self.in_escape = false;
        } else if byte == b'\\' {
            self.in_escape = true;
        } else if byte == b'"' {
            if self.in_key {
                self.last_key = string_start..self.line.len() - 1;
            }
            self.string_start = None;
        }
    }

    fn read_outside_strings(&mut self, byte: u8) {
        match byte {
            b'"' => {
                self.string_start = Some(self.line.len());
                self.in_key = self.closers.last() == Some(&b'}') && self.last_token != b':';
            }
            b'{' | b'[' => {
                self.closers.push(closer_of(byte));
                let is_payload = PAYLOAD_KEYS.iter().any(|key| key.as_bytes() == self.last_key());
                if is_payload && self.payload_depth.is_none() {
                    self.payload_depth = Some(self.closers.len());
                }
            }
            b'}' | b']' => {
                if self.payload_depth == Some(self.closers.len()) {
                    self.payload_depth = None;
                }
                self.closers.pop();
            }
            _ => {}
        }
        self.last_token = byte;
    }

    fn last_key(&self) -> &[u8] {
        &self.line[self.last_key.clone()]
    }

    /// Whether no string and no bracket is open.
    pub fn is_closed(&self) -> bool {
        self.closers.is_empty() && self.string_start.is_none()
    }

    pub fn expects_a_value(&self) -> bool {
        self.string_start.is_none() && matches!(self.last_token, b':' | b',' | b'[')
    }

    /// Whether a line break between the pieces so far and `next` could be part of the entry's text.
    pub fn could_have_a_break_before(&self, next: &[u8]) -> bool {
        let Some(string_start) = self.string_start else { return false };
        let key = str::from_utf8(self.last_key()).unwrap_or_default();
        let is_in_text = !self.in_key && (self.payload_depth.is_some() || is_text_key(key));
        if !is_in_text {
            return false;
        }
        let Some(&next_byte) = next.first() else { return true };
        !json::is_continuation(next_byte) && !self.continues_an_escape(&self.line[string_start..], next_byte)
    }

    /// Whether `next_byte` belongs to an escape that is unfinished at the end of the open string's `text`.
    fn continues_an_escape(&self, text: &[u8], next_byte: u8) -> bool {
        /// `\u` with one digit too few.
        const LONGEST_UNFINISHED: usize = br"\u".len() + UNICODE_ESCAPE_DIGITS - 1;
        if self.in_escape {
            return is_short_escape(next_byte) || next_byte == b'u';
        }
        let last_bytes = &text[text.len().saturating_sub(LONGEST_UNFINISHED)..];
        memmem::rfind(last_bytes, br"\u").is_some() && next_byte.is_ascii_hexdigit()
    }
}
