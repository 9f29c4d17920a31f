//! Two tiny requests that show whether a model can be reached, and whether it is given its history.

use serde::Serialize;

use crate::config::Target;
use crate::error::Result;
use crate::message::Message;
use crate::provider::{Client, Conversation, Cure, Fault, ModelReply, Request};
use crate::time;
use crate::words::gist;

const CODE_WORDS: [&str; 5] = ["tangerine", "walrus", "lantern", "pebble", "violin"];
/// The most characters of a wrong answer that are quoted.
const QUOTE_LENGTH: usize = 80;

/// One check, and how it went.
#[derive(Clone, Debug, Serialize)]
pub struct Probe {
    /// What is checked. [`probe`] gives `request` and `context`.
    pub name: &'static str,
    /// `None` if it was not tried.
    pub passed: Option<bool>,
    /// What was seen, or what to do.
    pub message: String,
    /// What else could be tried.
    #[serde(skip)]
    pub cure: Option<Cure>,
}

impl Probe {
    fn success(name: &'static str, message: String) -> Probe {
        Probe { name, passed: Some(true), message, cure: None }
    }

    fn failure(name: &'static str, message: String) -> Probe {
        Probe { name, passed: Some(false), message, cure: None }
    }

    fn of_fault(name: &'static str, fault: Fault) -> Probe {
        Probe { cure: fault.cure, ..Probe::failure(name, fault.message) }
    }
}

/// Tells the model a word, then asks for it back.
pub fn probe(target: &Target, retries: u32) -> Result<[Probe; 2]> {
    let client = Client::new(target, retries)?;
    // The clock stands in for a random choice.
    let word = CODE_WORDS[time::now().unsigned_abs() as usize % CODE_WORDS.len()];
    let telling = Message::prompt(format!("The code word is {word}. Remember it, and answer only OK."));
    let first_reply = match ask(&client, target, vec![telling.clone()]) {
        Ok(reply) => reply,
        Err(fault) => {
            let message = "not tried, since the first request failed".to_owned();
            let untried = Probe { name: "context", passed: None, message, cure: None };
            return Ok([Probe::of_fault("request", fault), untried]);
        }
    };
    let reached = format!("{} answered in {} ms", target.host(), first_reply.latency.as_millis());

    let history = vec![telling, first_reply.message, Message::prompt("What is the code word?")];
    let context = match ask(&client, target, history) {
        Ok(reply) => judge_recall(word, &reply.message.joined_text()),
        Err(fault) => Probe::of_fault("context", fault),
    };
    Ok([Probe::success("request", reached), context])
}

fn ask(client: &Client, target: &Target, messages: Vec<Message>) -> Result<ModelReply, Fault> {
    let conversation = Conversation { messages, cache_key: "pisess-doctor".to_owned(), ..Conversation::default() };
    let request = Request::new(target, conversation).encode();
    client.send(&request, &|_| {}, &|| true)
}

fn judge_recall(word: &str, answer: &str) -> Probe {
    if answer.to_lowercase().contains(word) {
        return Probe::success("context", "the second turn recalled a word from the first".to_owned());
    }
    let said = gist(answer, QUOTE_LENGTH);
    let advice = "A gateway may be dropping the history, or the model may be too small";
    Probe::failure("context", format!("told `{word}` and asked for it, the model said “{said}”. {advice}"))
}
