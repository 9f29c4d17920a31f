//! The model that a history would be sent to.

use super::Session;
use super::limits::{Api, FEWEST_IMAGES, LIMITS, Limits};
use crate::message::{Entry, Message};
use crate::read::dialect::is_transcript_only;
use crate::read::row::{Kind, RowId};

/// How many replies back the protocol of a provider is looked for.
const MOST_REPLIES_READ: usize = 1000;
/// Parts of the names of Anthropic's models whose window is under 1M tokens.
const SMALL_WINDOW_MODELS: [&str; 9] = [
    "claude-3",
    "haiku-4",
    "opus-4-0",
    "opus-4-1",
    "opus-4-5",
    "opus-4-2025",
    "sonnet-4-0",
    "sonnet-4-5",
    "sonnet-4-2025",
];

/// The model that a history would be sent to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Recipient {
    pub provider: String,
    pub api: String,
    pub model: String,
    /// Its limit on images in a request, where that is known apart from its name.
    pub images: Option<usize>,
    /// Hold the history to the rules of the protocol's maker, whatever the server. A replay does, as it changes no
    /// file.
    pub is_held_to_protocol: bool,
}

impl Recipient {
    /// The limits of its protocol's maker. `None` for a protocol whose rules are not known.
    pub fn limits(&self) -> Option<&'static Limits> {
        LIMITS.iter().find(|limits| self.speaks(limits))
    }

    pub fn speaks(&self, limits: &Limits) -> bool {
        limits.name == self.api || limits.relatives.contains(&self.api.as_str())
    }

    /// The limits that this server is known to have. A router, a gateway or a local server has its own.
    pub fn known_limits(&self) -> Option<&'static Limits> {
        self.limits().filter(|limits| self.is_held_to_protocol || self.provider == limits.maker)
    }

    /// Whether a reply, good or failed, comes from a request to this model.
    pub fn was_asked_for(&self, reply: &Message) -> bool {
        reply.provider() == self.provider && reply.model() == self.model
    }

    /// Whether a reply is this model's own. Pi sends those as they are, and adapts those of any other model.
    pub fn wrote(&self, reply: &Message) -> bool {
        self.was_asked_for(reply) && reply.api().unwrap_or_default() == self.api
    }

    /// The most images in one request. Anthropic allows 600 only to models with a 1M-token window.
    pub fn most_images(&self, limits: &Limits) -> usize {
        if let Some(most) = self.images {
            return most;
        }
        let has_small_window = SMALL_WINDOW_MODELS.iter().any(|part| self.model.contains(part));
        if limits.api == Api::Anthropic && has_small_window { FEWEST_IMAGES } else { limits.images.count }
    }
}

impl Session {
    /// The model that the session is on at `leaf`, and the protocol through which its provider last answered.
    pub(crate) fn recipient(&self, leaf: Option<RowId>) -> Recipient {
        let rows = self.path_up_from(leaf).filter(|&row| matches!(self.kind(row), Kind::Assistant | Kind::ModelChange));
        let mut entries = rows.map(|row| self.load_entry(row)).filter(|entry| !is_transcript_only(entry.message()));
        while let Some(newest) = entries.next() {
            let Some(model) = newest.model() else { continue };
            let provider = model.provider();
            // A model change names no protocol, so after one it is the provider's usual one, or that of an older reply.
            let api = api_used_for(provider, &newest)
                .or(Api::usual_for(provider).map(|api| api.name().to_owned()))
                .or_else(|| entries.take(MOST_REPLIES_READ).find_map(|older| api_used_for(provider, &older)));
            return Recipient {
                provider: provider.to_owned(),
                api: api.unwrap_or_default(),
                model: model.id().to_owned(),
                ..Recipient::default()
            };
        }
        Recipient::default()
    }
}

/// The protocol of an entry's reply, if that came from `provider`.
fn api_used_for(provider: &str, entry: &Entry) -> Option<String> {
    let reply = entry.message();
    if reply.json()["provider"] == provider { reply.api().map(str::to_owned) } else { None }
}
