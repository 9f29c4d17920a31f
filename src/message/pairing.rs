//! Which call each tool result answers.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{Call, Message};

/// The hash of a call's id. Rows keep these, so that a history can be paired without parsing its messages.
pub(crate) type CallKey = u64;

pub(crate) fn call_key(id: &str) -> CallKey {
    xxh3_64(id.as_bytes())
}

/// How a result stands to the calls before it.
///
/// `reply` is the number that was given to [`Pairer::open`], and `call` counts that reply's calls from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pairing {
    /// It follows its call, with nothing but other results between.
    Answers { reply: usize, call: usize },
    /// Another message came between, so Pi has already invented a result for the call.
    Late { reply: usize, call: usize },
    /// Its call already has a result.
    Repeat,
    /// No reply so far has its call.
    Orphan,
}

/// The calls that have one id, in the newest reply that used it. Only a faulty reply has more than one.
#[derive(Clone, Copy)]
struct CallsWithId {
    reply: u32,
    /// The place of the first of them among the reply's calls.
    first: u32,
    count: u32,
    answered: u32,
}

/// Pairs results with calls. It is given the messages of one path, in order.
///
/// If a reply has several calls with one id, the first result with that id answers the first of them, and so on.
#[derive(Clone, Default)]
pub(crate) struct Pairer {
    calls: HashMap<CallKey, CallsWithId>,
    /// The places of the second and later calls with one id, by that id and the number of such calls before.
    later_places: HashMap<(CallKey, u32), u32>,
    /// The reply whose results may come now.
    open_reply: Option<usize>,
}

impl Pairer {
    /// A pairer for the results of just this reply.
    pub fn for_reply(reply: &Message) -> Pairer {
        let mut pairer = Pairer::default();
        pairer.open(0, reply.calls().map(Call::key));
        pairer
    }

    /// Takes in the calls of a reply. Each reply must have a `number` of its own.
    pub fn open(&mut self, number: usize, calls: impl Iterator<Item = CallKey>) {
        self.open_reply = Some(number);
        let reply = number as u32;
        for (place, key) in (0..).zip(calls) {
            let none_yet = CallsWithId { reply, first: place, count: 0, answered: 0 };
            let calls = self.calls.entry(key).or_insert(none_yet);
            if calls.reply != reply {
                *calls = none_yet;
            }
            if calls.count > 0 {
                self.later_places.insert((key, calls.count), place);
            }
            calls.count += 1;
        }
    }

    /// Takes in a message that is not a result, after which any result is late.
    pub fn interrupt(&mut self) {
        self.open_reply = None;
    }

    /// The reply whose results may come now.
    pub fn open_reply(&self) -> Option<usize> {
        self.open_reply
    }

    /// Takes in a result, by the id of the call that it names.
    pub fn pair(&mut self, key: CallKey) -> Pairing {
        let Some(calls) = self.calls.get_mut(&key) else { return Pairing::Orphan };
        if calls.answered == calls.count {
            return Pairing::Repeat;
        }
        let place = if calls.answered == 0 { calls.first } else { self.later_places[&(key, calls.answered)] };
        calls.answered += 1;
        let reply = calls.reply as usize;
        let call = place as usize;
        if self.open_reply == Some(reply) { Pairing::Answers { reply, call } } else { Pairing::Late { reply, call } }
    }

    /// Whether a call with this id still lacks its result.
    pub fn is_waiting(&self, key: CallKey) -> bool {
        self.calls.get(&key).is_some_and(|calls| calls.answered < calls.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_answer_the_calls_of_the_newest_reply_with_their_id_in_order() {
        let mut pairer = Pairer::default();
        pairer.open(0, [7, 9].into_iter());
        pairer.open(1, [7, 8, 7].into_iter());
        assert_eq!(pairer.pair(7), Pairing::Answers { reply: 1, call: 0 });
        assert!(pairer.is_waiting(7));
        assert_eq!(pairer.pair(7), Pairing::Answers { reply: 1, call: 2 });
        assert!(!pairer.is_waiting(7));
        assert_eq!(pairer.pair(7), Pairing::Repeat);
        assert_eq!(pairer.pair(9), Pairing::Late { reply: 0, call: 1 });
        pairer.interrupt();
        assert_eq!(pairer.pair(8), Pairing::Late { reply: 1, call: 1 });
        assert_eq!(pairer.pair(6), Pairing::Orphan);
    }
}
