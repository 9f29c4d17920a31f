//! Takes out images until the rest are within the server's limits, each by itself and all together.

use super::has_removed_any;
use super::limits::{forecast_limits, stated_limits};
use super::sent::{SentImage, replace_with_notes, request_bytes, total_bytes};
use crate::check::pass::Pass;
use crate::check::sending::content::ChangeMade;
use crate::check::sending::evidence::{RefusalEvidence, RefusedPart};
use crate::check::{Rule, Severity};
use crate::session::history::History;
use crate::session::limits::{CROWD, ImageLimits, UNLIMITED};
use crate::words::{count, number, size};

pub(super) fn enforce_stated_limits(pass: &mut Pass, images: &[SentImage]) {
    if let Some(limits) = stated_limits(pass, images) {
        enforce(pass, images, &limits, RefusalEvidence::LastError);
    }
}

pub(super) fn enforce_forecast_limits(pass: &mut Pass, images: &[SentImage]) {
    let Some(limits) = forecast_limits(pass, images) else { return };
    let evidence = match pass.recipient().known_limits() {
        Some(known) => RefusalEvidence::KnownLimits(known),
        None => RefusalEvidence::SomeServersRefuseIt,
    };
    enforce(pass, images, &limits, evidence);
}

fn enforce(pass: &mut Pass, images: &[SentImage], limits: &ImageLimits, evidence: RefusalEvidence) {
    for step in [remove_outsize, thin_the_crowd, thin_each_message, make_request_fit] {
        step(pass, images, limits, evidence);
        // `images` no longer says what is sent, so the other steps wait for the next pass.
        if !pass.patch.is_empty() {
            return;
        }
    }
}

pub(crate) static IMAGE_TOO_LARGE: Rule = Rule {
    code: "provider_reject::image_too_large",
    severity: Severity::Error,
    summary: "an image is outside the server's limits on its size",
    symptom: "Every request fails. Anthropic takes 10 MiB of base64 and 8,000 pixels a side, or 3,000 once there are \
              over 20 images. Any other limit is taken from the server's own error.",
    cause: "A screenshot or a photo that an extension added without resizing it.",
    repair: "A text note takes the image's place. Where the limit holds only among many images, the oldest go until \
             there are no longer many.",
};

fn remove_outsize(pass: &mut Pass, images: &[SentImage], limits: &ImageLimits, evidence: RefusalEvidence) {
    let mut outsize: Vec<&SentImage> = images.iter().filter(|image| image.is_outside(limits)).collect();
    // If the server has taken some of them, it measures in another way, and the others are the ones that it means.
    if outsize.iter().any(|image| !pass.was_accepted(image.place)) {
        outsize.retain(|image| !pass.was_accepted(image.place));
    } else if has_removed_any(pass) {
        return;
    }
    for image in &outsize {
        pass.report_refused(RefusedPart {
            rule: &IMAGE_TOO_LARGE,
            evidence,
            place: image.place,
            field: "data",
            fault: &describe_size(image),
            fix: "put a note in its place",
        });
    }
    if evidence.is_certain() {
        replace_with_notes(pass, &outsize, "it was outside the provider's size limit");
    }
}

/// Among many images, the limit on a side is lower. Those over it go, oldest first, until there are no longer many.
fn thin_the_crowd(pass: &mut Pass, images: &[SentImage], limits: &ImageLimits, evidence: RefusalEvidence) {
    let large = images.iter().filter(|image| image.longest_side() > limits.longest_side_in_crowd);
    let surplus: Vec<&SentImage> = large.take(images.len().saturating_sub(CROWD)).collect();
    let Some(oldest) = surplus.first() else { return };
    let fault = format!("{}, one of {}", describe_size(oldest), images.len());
    remove_surplus(pass, &IMAGE_TOO_LARGE, &surplus, evidence, &fault);
}

fn describe_size(image: &SentImage) -> String {
    format!("an image is {} and {} pixels a side", size(image.bytes as u64), number(image.longest_side()))
}

pub(crate) static REQUEST_TOO_LARGE: Rule = Rule {
    code: "provider_reject::request_too_large",
    severity: Severity::Error,
    summary: "the images together are over the server's limit",
    symptom: "Every request fails with HTTP 413 or 400. Anthropic takes 128 MB and 100 or 600 images, by model; \
              OpenAI 512 MiB and 1,500; Google 100 MB and 3,600. Any other limit is taken from the server's own error, \
              or from the last request that it accepted.",
    cause: "Many screenshots, which count for few tokens and so do not bring on a compaction.",
    repair: "Text notes take the place of the oldest images until the request fits. Where another branch has the \
             same image, a `context_edit` does this for the active one only.",
};

fn thin_each_message(pass: &mut Pass, images: &[SentImage], limits: &ImageLimits, evidence: RefusalEvidence) {
    let most = limits.count_in_message;
    if images.len() <= most {
        return;
    }
    let history = pass.history();
    let mut surplus = Vec::new();
    for together in images.chunk_by(|earlier, later| may_be_sent_together(history, earlier, later)) {
        let too_many = together.len().saturating_sub(most);
        surplus.extend(&together[..too_many]);
    }
    let fault = format!("a message has more than {}", count(most, "image"));
    remove_surplus(pass, &REQUEST_TOO_LARGE, &surplus, evidence, &fault);
}

/// Pi can send the images of one batch of results as one message, so all between two replies count together.
fn may_be_sent_together(history: &History, earlier: &SentImage, later: &SentImage) -> bool {
    !history.outlines[earlier.place..later.place].iter().any(|outline| outline.is_good_reply())
}

fn make_request_fit(pass: &mut Pass, images: &[SentImage], limits: &ImageLimits, evidence: RefusalEvidence) {
    if images.len() <= limits.count && limits.request_bytes == UNLIMITED {
        return;
    }
    let request = request_bytes(pass, images);
    let can_fit = request.saturating_sub(total_bytes(images)) < limits.request_bytes;
    let mut excess_bytes = 0;
    if request > limits.request_bytes && can_fit {
        excess_bytes = request - limits.request_bytes + headroom(limits.request_bytes);
    }
    let mut surplus = Vec::new();
    for image in images {
        let images_left = images.len() - surplus.len();
        if excess_bytes == 0 && images_left <= limits.count {
            break;
        }
        excess_bytes = excess_bytes.saturating_sub(image.bytes);
        surplus.push(image);
    }
    let fault = format!("the request is {} with {}", size(request as u64), count(images.len(), "image"));
    remove_surplus(pass, &REQUEST_TOO_LARGE, &surplus, evidence, &fault);
}

/// The room that is left under a limit for the system prompt, the tools and the next turn: 1%, up to a mebibyte.
fn headroom(byte_limit: usize) -> usize {
    const MOST_HEADROOM: usize = 1 << 20;
    MOST_HEADROOM.min(byte_limit / 100)
}

/// Reports one finding for all these images, if there are any, and replaces them if the evidence is certain.
fn remove_surplus(
    pass: &mut Pass,
    rule: &'static Rule,
    surplus: &[&SentImage],
    evidence: RefusalEvidence,
    fault: &str,
) {
    let Some(oldest) = surplus.first() else { return };
    let mut made = ChangeMade::InPlace;
    if evidence.is_certain() {
        made = replace_with_notes(pass, surplus, "the request was over the provider's size limit");
    }
    let fix = format!("put notes in place of the oldest {}{}", count(surplus.len(), "image"), made.closing_words());
    pass.report_refused(RefusedPart { rule, evidence, place: oldest.place, field: "data", fault, fix: &fix });
}
