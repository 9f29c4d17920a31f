//! Two tiny requests that show whether a model can be reached, and whether it is given its history.

use serde::Serialize;
use serde_json::{Value, json};

use crate::config::TargetModel;
use crate::error::Result;
use crate::provider::{Client, Conversation, ModelRequest};
use crate::untyped::joined_text;
use crate::untyped::text_block;
use crate::words::gist;

const CODE_WORDS: [&str; 5] = ["tangerine", "walrus", "lantern", "pebble", "violin"];

/// One check, and how it went.
#[derive(Clone, Debug, Serialize)]
pub struct Probe {
    /// `request`, `context` or `sessions`.
    pub name: &'static str,
    /// `None` if it was not tried.
    pub passed: Option<bool>,
    /// What was seen, or what to do.
    pub message: String,
}

/// Tells the model a word, then asks for it back.
pub fn probe(target: &TargetModel, retries: u32) -> Result<[Probe; 2]> {
    let client = Client::new(target, retries)?;
    let word = CODE_WORDS[crate::time::now().unsigned_abs() as usize % CODE_WORDS.len()];
    let prompt = |text: &str| json!({ "role": "user", "content": [text_block(text)] });
    let ask = |messages: &[Value]| {
        let conversation = Conversation {
            messages: messages.iter().cloned().map(crate::message::Message::new).collect(),
            cache_key: "pisess-doctor".to_owned(),
            ..Conversation::default()
        };
        client.send(&ModelRequest::new(target, conversation).encode(), &|_| {}, &|| true)
    };
    let first = prompt(&format!("The code word is {word}. Remember it, and answer only OK."));
    let probes = |request: (bool, String), passed: Option<bool>, message: String| {
        Ok([
            Probe { name: "request", passed: Some(request.0), message: request.1 },
            Probe { name: "context", passed, message },
        ])
    };
    let reply = match ask(std::slice::from_ref(&first)) {
        Ok(reply) => reply,
        Err(fault) => {
            return probes((false, fault.message), None, "not tried, since the first request failed".to_owned());
        }
    };
    let reached = (true, format!("{} answered in {} ms", target.host(), reply.latency.as_millis()));
    match ask(&[first, reply.message.into_json(), prompt("What is the code word?")])
        .map(|reply| joined_text(&reply.message["content"]))
    {
        Ok(said) if said.to_lowercase().contains(word) => {
            probes(reached, Some(true), "the second turn recalled a word from the first".to_owned())
        }
        Ok(said) => {
            let fix = "A gateway may be dropping the history, or the model may be too small";
            probes(
                reached,
                Some(false),
                format!("told `{word}` and asked for it, the model said “{}”. {fix}", gist(&said, 80)),
            )
        }
        Err(fault) => probes(reached, Some(false), fault.message),
    }
}
