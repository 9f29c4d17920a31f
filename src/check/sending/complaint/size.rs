//! Tells apart the errors about a request that is too large: in its images, in bytes, or in tokens.

use super::numbers::byte_limit_in;
use super::{Complaint, ImageComplaint, images};

/// The HTTP status "Content Too Large".
const TOO_LARGE: u16 = 413;

pub(super) fn complaint_in(lower: &str, status: Option<u16>) -> Option<Complaint> {
    // An error about tokens may well mention images, as in "6000 of text input, 3000 of image input".
    let tokens = pattern!(r"\b tokens? \b | context.(window|length|size)");
    if !tokens.is_match(lower)
        && let Some(complaint) = about_images_or_bytes(lower, status)
    {
        return Some(complaint);
    }
    if is_overflow(lower) || status == Some(TOO_LARGE) { Some(Complaint::Overflow) } else { None }
}

fn about_images_or_bytes(lower: &str, status: Option<u16>) -> Option<Complaint> {
    let image = pattern!(r"\b (images?|media|vision|multi.?modal|pictures?|screenshots?) \b | image_url | input_image");
    // "Total image size exceeds 20 MiB"
    let total = pattern!(r"total | combined | together | (request|payload).(body|size)");
    // "Request exceeds the maximum size"
    let whole_request = pattern!(
        r"request_too_large | (request|entity|body|payload|total|combined) [a-z\s]{0,24} (too.large|too.big|size|exceed)"
    );

    let byte_limit = byte_limit_in(lower);
    if image.is_match(lower) {
        let complaint = match byte_limit {
            Some(_) if total.is_match(lower) => return Some(Complaint::RequestBytes(byte_limit)),
            Some(most) => ImageComplaint::Bytes(most),
            None => images::complaint_in(lower),
        };
        // If the words say nothing definite about the images, then the status does.
        if complaint != ImageComplaint::Data || status != Some(TOO_LARGE) {
            return Some(Complaint::Image(complaint));
        }
    }
    if status == Some(TOO_LARGE) || whole_request.is_match(lower) {
        return Some(Complaint::RequestBytes(byte_limit));
    }
    None
}

/// Whether an error, in lower case, says that the context does not fit the model.
pub(crate) fn is_overflow(lower: &str) -> bool {
    let too_long = pattern!(
        r"(prompt|input) \s (is\s)? too \s long | request_too_large | input\stoken\scount .* exceeds
          | too\smany\stokens | token\slimit\sexceeded | context [\s_] (window|length|size) [\s_] (exceed|limit)
          | exceed .{0,30} context [\s_] (window|length|size) | maximum \s (context|prompt) \s length
          | reduce\sthe\slength\sof\sthe\smessages | than\sthe\s (model's\s)? context\slength
          | exceeded\smodel\stoken\slimit | exceeds\sthe\slimit\sof\s\d | range\sof\sinput\slength"
    );
    too_long.is_match(lower)
}
