//! Reads a provider's error to find what it says is wrong.
//!
//! Every server has its own wording, so this looks for the part of a request that the error talks about, and for the
//! limit that it states. That alone never changes a file: a rule acts on a complaint only if the history really holds
//! something that breaks it.
//!
//! Throughout this folder, `lower` is the error in lower case, and `status` is the HTTP status that it names.

/// A fixed regular expression, which is compiled when it is first used. Spaces in it are only for the eye.
macro_rules! pattern {
    ($source:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::RegexBuilder::new($source).ignore_whitespace(true).build().expect("a fixed pattern")
        });
        &PATTERN
    }};
}

mod calls;
mod images;
mod numbers;
mod provider_state;
mod requirements;
mod server;
mod size;
#[cfg(test)]
mod tests;

pub(crate) use requirements::{CompiledRequirements, StatedRequirements};
pub(crate) use size::is_overflow;

/// An error can be a whole web page, so only this many characters of it are read.
const MOST_CHARACTERS_READ: usize = 8000;

/// The subject of an error.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Complaint {
    /// A key, a quota, the set-up or an outage: nothing to do with the history.
    NotTheHistory,
    /// Signatures, encrypted reasoning or item ids.
    ProviderState,
    /// A call without its result, or a result without its call.
    Pairing,
    CallId(StatedRequirements),
    ToolName(StatedRequirements),
    Arguments,
    Image(ImageComplaint),
    /// The request has too many bytes. This holds the limit, if the error states it.
    RequestBytes(Option<usize>),
    /// The context has more tokens than the model takes.
    Overflow,
    /// The error is not understood, or no fix that pisess has could cure it.
    Unknown,
}

/// What an error says is wrong with the images. Each number is the limit that it states.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ImageComplaint {
    /// The most images in one request, if it is stated.
    Count(Option<usize>),
    /// The most images in one message.
    CountInMessage(usize),
    /// The most bytes in one image.
    Bytes(usize),
    /// The most pixels in one image.
    Area(usize),
    LongestSide(usize),
    /// The longest side in a request with many images.
    LongestSideInCrowd(usize),
    ShortestSide(usize),
    /// Something about an image that the error puts no number to.
    Data,
}

impl Complaint {
    /// Many errors have the words of several subjects, so the order of the questions here matters.
    pub fn of(error: &str) -> Complaint {
        let error = ascii_start(error);
        let lower = &error.to_lowercase();
        let status = server::status_in(lower);
        if server::has_failed_on_the_content(lower, status) {
            return Complaint::Unknown;
        }
        if server::is_quota_or_outage(lower, status) {
            return Complaint::NotTheHistory;
        }
        // The server wants state that the history lacks, so taking more of it away is no cure.
        if provider_state::is_said_to_be_missing(lower) {
            return Complaint::Unknown;
        }
        // This comes before the set-up, since some servers refuse another account's state as a 401, and lost state as
        // a 404.
        if provider_state::is_blamed(lower) {
            return Complaint::ProviderState;
        }
        if server::is_about_the_set_up(lower, status) {
            return Complaint::NotTheHistory;
        }
        if let Some(complaint) = calls::complaint_in(&error, lower) {
            return complaint;
        }
        if provider_state::is_hinted_at(lower, status) {
            return Complaint::ProviderState;
        }
        size::complaint_in(lower, status).unwrap_or(Complaint::Unknown)
    }
}

/// The start of an error, with a space for each character that is not ASCII, so that it can be cut at any byte.
fn ascii_start(error: &str) -> String {
    let start = error.chars().take(MOST_CHARACTERS_READ);
    start.map(|character| if character.is_ascii() { character } else { ' ' }).collect()
}
