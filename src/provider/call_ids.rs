//! Giving the calls in a history ids that the model's protocol takes.

use foldhash::HashMap;

use crate::session::limits::plain_id;

/// The ids that have been given so far, in one pass along a history.
#[derive(Default)]
pub(super) struct CallIds {
    new_by_old: HashMap<String, String>,
    old_by_new: HashMap<String, String>,
}

impl CallIds {
    /// The id to give to a call: `wanted`, unless that is empty or belongs to another call.
    pub fn assign(&mut self, old: &str, wanted: String) -> String {
        // Cutting ids to fit can make two of them the same.
        let is_taken = self.old_by_new.get(&wanted).is_some_and(|owner| owner != old);
        let new = if wanted.is_empty() || is_taken {
            hashed_id(old, old)
        } else {
            self.old_by_new.insert(wanted.clone(), old.to_owned());
            wanted
        };
        self.new_by_old.insert(old.to_owned(), new.clone());
        new
    }

    pub fn assigned_to(&self, old: &str) -> Option<&str> {
        self.new_by_old.get(old).map(String::as_str)
    }
}

/// An id of at most 40 characters: the start of `readable`, and a hash of `whole`.
pub(super) fn hashed_id(readable: &str, whole: &str) -> String {
    const READABLE_LENGTH: usize = 31;
    format!("{}_{:.8}", plain_id(readable, READABLE_LENGTH), short_hash(whole))
}

/// The cyrb53 hash in base 36, which is how Pi shortens an id. The constants are those of that hash.
pub(super) fn short_hash(text: &str) -> String {
    let mut first: u32 = 0xDEAD_BEEF;
    let mut second: u32 = 0x41C6_CE57;
    for unit in text.encode_utf16().map(u32::from) {
        first = (first ^ unit).wrapping_mul(0x9E37_79B1);
        second = (second ^ unit).wrapping_mul(0x5F35_6495);
    }
    let low = mix(first, second);
    let high = mix(second, low);
    base_36(high) + &base_36(low)
}

fn mix(own: u32, other: u32) -> u32 {
    (own ^ (own >> 16)).wrapping_mul(0x85EB_CA6B) ^ (other ^ (other >> 13)).wrapping_mul(0xC2B2_AE35)
}

fn base_36(mut number: u32) -> String {
    const DIGITS: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";
    let mut written = String::new();
    loop {
        written.insert(0, char::from(DIGITS[number as usize % DIGITS.len()]));
        number /= DIGITS.len() as u32;
        if number == 0 {
            return written;
        }
    }
}
