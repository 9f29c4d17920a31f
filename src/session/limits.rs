//! What each maker's own server demands of a history, in one table.

use serde::Serialize;
use serde_json::Value;

use crate::json::text;

/// A wire protocol, by Pi's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Api {
    /// Anthropic Messages.
    #[serde(rename = "anthropic-messages")]
    Anthropic,
    /// OpenAI Chat Completions.
    #[serde(rename = "openai-completions")]
    Chat,
    /// OpenAI Responses.
    #[serde(rename = "openai-responses")]
    Responses,
    /// Google Gemini.
    #[serde(rename = "google-generative-ai")]
    Google,
}

pub(crate) struct Limits {
    pub api: Api,
    pub name: &'static str,
    pub title: &'static str,
    /// Other names under which Pi speaks to an API with the same rules.
    relatives: &'static [&'static str],
    pub longest_call_id: usize,
    /// Whether a call id is held to letters, digits, `_` and `-`.
    pub plain_call_ids: bool,
    /// Whether an id may not come back in a later reply.
    pub unique_call_ids: bool,
    longest_tool_name: usize,
    tool_name_marks: &'static [u8],
    tool_name_starts_with_letter: bool,
    /// Whether arguments go as JSON, where a lone surrogate breaks the request, and not as a string.
    pub inline_arguments: bool,
    pub images: ImageLimits,
}

#[derive(Clone, Copy)]
pub(crate) struct ImageLimits {
    /// Of one image, in base64.
    pub bytes: usize,
    pub longest_side: usize,
    pub shortest_side: usize,
    /// Of one image, in pixels.
    pub area: usize,
    /// The longest side once a request has more than [`CROWD`] images.
    pub longest_side_in_crowd: usize,
    pub count: usize,
    pub count_in_message: usize,
    pub request_bytes: usize,
}

impl ImageLimits {
    pub const NONE: ImageLimits = ImageLimits {
        bytes: UNLIMITED,
        longest_side: UNLIMITED,
        shortest_side: 0,
        area: UNLIMITED,
        longest_side_in_crowd: UNLIMITED,
        count: UNLIMITED,
        count_in_message: UNLIMITED,
        request_bytes: UNLIMITED,
    };
}

pub(crate) const CROWD: usize = 20;
/// What every model on Anthropic's protocol takes in one request.
pub(crate) const FEWEST_IMAGES: usize = 100;
const UNLIMITED: usize = usize::MAX;

const OPENAI: Limits = Limits {
    api: Api::Responses,
    name: "openai-responses",
    title: "OpenAI Responses",
    relatives: &["azure-openai-responses", "openai-codex-responses"],
    longest_call_id: 64,
    plain_call_ids: false,
    unique_call_ids: false,
    longest_tool_name: 64,
    tool_name_marks: b"_-",
    tool_name_starts_with_letter: false,
    inline_arguments: false,
    images: ImageLimits { count: 1500, request_bytes: 512 << 20, ..ImageLimits::NONE },
};

pub(crate) const LIMITS: [Limits; 4] = [
    Limits {
        api: Api::Anthropic,
        name: "anthropic-messages",
        title: "Anthropic",
        relatives: &[],
        plain_call_ids: true,
        unique_call_ids: true,
        longest_tool_name: 200,
        tool_name_marks: b"_-.:",
        inline_arguments: true,
        // By Anthropic's own pages. Pi's catalogue still has the older 32 MiB for a request.
        images: ImageLimits {
            bytes: 10 << 20,
            longest_side: 8000,
            longest_side_in_crowd: 3000,
            count: 600,
            request_bytes: 128_000_000,
            ..ImageLimits::NONE
        },
        ..OPENAI
    },
    Limits { api: Api::Chat, name: "openai-completions", title: "OpenAI Chat Completions", relatives: &[], ..OPENAI },
    OPENAI,
    Limits {
        api: Api::Google,
        name: "google-generative-ai",
        title: "Google",
        relatives: &["google-vertex", "google-interactions"],
        longest_call_id: UNLIMITED,
        longest_tool_name: 128,
        tool_name_marks: b"_-.:",
        tool_name_starts_with_letter: true,
        inline_arguments: true,
        images: ImageLimits { count: 3600, request_bytes: 100_000_000, ..ImageLimits::NONE },
        ..OPENAI
    },
];

impl Api {
    /// Pi's name for the protocol.
    pub fn name(self) -> &'static str {
        self.limits().name
    }

    /// The protocol of a provider that has only one.
    pub(crate) fn usual_for(provider: &str) -> Option<Api> {
        match provider {
            "anthropic" => Some(Api::Anthropic),
            "openai" | "openai-codex" => Some(Api::Responses),
            "google" => Some(Api::Google),
            _ => None,
        }
    }

    pub(crate) fn limits(self) -> &'static Limits {
        &LIMITS[self as usize]
    }
}

impl std::str::FromStr for Api {
    type Err = String;

    fn from_str(name: &str) -> Result<Api, String> {
        let name = &*name.to_lowercase();
        match name {
            "anthropic" => Ok(Api::Anthropic),
            "openai" => Ok(Api::Chat),
            "google" => Ok(Api::Google),
            _ => LIMITS.iter().find(|limits| limits.name == name).map(|limits| limits.api).ok_or_else(|| {
                format!(
                    "`{name}` is not a protocol that pisess speaks; use one of {}",
                    LIMITS.map(|limits| limits.name).join(", ")
                )
            }),
        }
    }
}

impl Limits {
    pub fn takes_tool_name(&self, name: &str) -> bool {
        (1..=self.longest_tool_name).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || self.tool_name_marks.contains(&byte))
            && (!self.tool_name_starts_with_letter || name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))
    }
}

/// The model that a history would be sent to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Recipient {
    pub provider: String,
    pub api: String,
    pub model: String,
    /// Its limit on images in a request, where that is known apart from its name.
    pub images: Option<usize>,
    /// Hold the history to the maker's rules on any server. A replay does, since it changes no file.
    pub is_held_to_protocol: bool,
}

impl Recipient {
    /// `None` for an API whose rules are not known.
    pub fn limits(&self) -> Option<&'static Limits> {
        LIMITS.iter().find(|limits| self.speaks(limits))
    }

    pub fn speaks(&self, limits: &Limits) -> bool {
        limits.name == self.api || limits.relatives.contains(&self.api.as_str())
    }

    /// The limits that this server is known to have. A router, a gateway or a local server has its own.
    pub fn known_limits(&self) -> Option<&'static Limits> {
        let limits = self.limits()?;
        let maker = match limits.api {
            Api::Anthropic => "anthropic",
            Api::Chat | Api::Responses => "openai",
            Api::Google => "google",
        };
        (self.is_held_to_protocol || self.provider == maker).then_some(limits)
    }

    /// Whether a reply, good or failed, comes from a request to this model.
    pub fn was_asked_for(&self, reply: &Value) -> bool {
        text(&reply["provider"]) == self.provider && text(&reply["model"]) == self.model
    }

    /// Pi sends a model's own replies as they are, and adapts those of any other.
    pub fn wrote(&self, reply: &Value) -> bool {
        self.was_asked_for(reply) && text(&reply["api"]) == self.api
    }

    /// The most images in one request. Anthropic allows 600 only to models with a 1M-token window.
    pub fn most_images(&self, limits: &Limits) -> usize {
        let has_small_window = [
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
        let is_small = limits.api == Api::Anthropic && has_small_window.iter().any(|part| self.model.contains(part));
        self.images.unwrap_or(if is_small { FEWEST_IMAGES } else { limits.images.count })
    }
}

/// `id` with only letters, digits, `_` and `-`, cut to `longest`, as Pi adapts another model's ids.
pub(crate) fn plain_id(id: &str, longest: usize) -> String {
    let plain = |unit: u16| u8::try_from(unit).ok().filter(|b| b.is_ascii_alphanumeric() || *b == b'-').unwrap_or(b'_');
    id.encode_utf16().take(longest).map(|unit| char::from(plain(unit))).collect()
}
