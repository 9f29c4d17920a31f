//! What each maker's own server demands of a history, in one table.

use serde::Serialize;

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

/// The rules of one protocol, on its maker's own server.
pub(crate) struct Limits {
    pub api: Api,
    /// Pi's name for the protocol.
    pub name: &'static str,
    /// Its name in messages.
    pub title: &'static str,
    /// Pi's name for the provider that made it.
    pub(super) maker: &'static str,
    /// Other names under which Pi speaks to an API with the same rules.
    pub(super) relatives: &'static [&'static str],
    pub longest_call_id: usize,
    /// Whether a call id is held to letters, digits, `_` and `-`.
    pub plain_call_ids: bool,
    /// Whether an id may not come back in a later reply.
    pub unique_call_ids: bool,
    longest_tool_name: usize,
    /// What a tool's name may have besides letters and digits.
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
    /// The most images in one request.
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

/// With more images than this in a request, Anthropic allows each a shorter side.
pub(crate) const CROWD: usize = 20;
/// What every model on Anthropic's protocol takes in one request.
pub(crate) const FEWEST_IMAGES: usize = 100;
pub(crate) const UNLIMITED: usize = usize::MAX;

const OPENAI: Limits = Limits {
    api: Api::Responses,
    name: "openai-responses",
    title: "OpenAI Responses",
    maker: "openai",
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

/// In the order of [`Api`].
pub(crate) const LIMITS: [Limits; 4] = [
    Limits {
        api: Api::Anthropic,
        name: "anthropic-messages",
        title: "Anthropic",
        maker: "anthropic",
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
        maker: "google",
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
        let name = name.to_lowercase();
        match name.as_str() {
            "anthropic" => return Ok(Api::Anthropic),
            "openai" => return Ok(Api::Chat),
            "google" => return Ok(Api::Google),
            _ => {}
        }
        if let Some(limits) = LIMITS.iter().find(|limits| limits.name == name) {
            return Ok(limits.api);
        }
        let known = LIMITS.map(|limits| limits.name).join(", ");
        Err(format!("`{name}` is not a protocol that pisess speaks; use one of {known}"))
    }
}

impl Limits {
    pub fn takes_tool_name(&self, name: &str) -> bool {
        let fits = (1..=self.longest_tool_name).contains(&name.len());
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || self.tool_name_marks.contains(&byte));
        let starts_with_a_letter = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
        fits && is_plain && (starts_with_a_letter || !self.tool_name_starts_with_letter)
    }
}

/// `id` with only letters, digits, `_` and `-`, cut to `longest`, as Pi adapts another model's ids.
pub(crate) fn plain_id(id: &str, longest: usize) -> String {
    let mut plain = String::new();
    // JavaScript counts in UTF-16, so an emoji becomes two underscores.
    for unit in id.encode_utf16().take(longest) {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() || byte == b'-' => plain.push(char::from(byte)),
            _ => plain.push('_'),
        }
    }
    plain
}
