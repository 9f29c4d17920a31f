//! Works out which limits on images the session's server has.

use super::has_removed_any;
use super::sent::{SentImage, request_bytes, request_bytes_before, total_bytes};
use crate::check::pass::Pass;
use crate::check::sending::complaint::{Complaint, ImageComplaint};
use crate::session::limits::{CROWD, ImageLimits, UNLIMITED};

/// The limit that the last error states. If it gives no figure, one is inferred from what the server has accepted.
pub(super) fn stated_limits(pass: &Pass, images: &[SentImage]) -> Option<ImageLimits> {
    let mut limits = ImageLimits::NONE;
    match *pass.complaint()? {
        Complaint::Image(ImageComplaint::Count(Some(most))) => limits.count = most,
        Complaint::Image(ImageComplaint::CountInMessage(most)) => limits.count_in_message = most,
        Complaint::Image(ImageComplaint::Area(most)) => limits.area = most,
        Complaint::Image(ImageComplaint::Bytes(most)) if images.iter().any(|image| image.bytes > most) => {
            limits.bytes = most;
        }
        // No one image is that large, or was before a removal, so the error means all of them together.
        Complaint::Image(ImageComplaint::Bytes(most)) if !has_removed_any(pass) => limits.request_bytes = most,
        Complaint::Image(ImageComplaint::LongestSide(most)) => limits.longest_side = most,
        Complaint::Image(ImageComplaint::LongestSideInCrowd(most)) => limits.longest_side_in_crowd = most,
        Complaint::Image(ImageComplaint::ShortestSide(least)) => limits.shortest_side = least,
        Complaint::RequestBytes(Some(most)) => limits.request_bytes = most,
        Complaint::Image(ImageComplaint::Count(None)) if may_infer_a_limit(pass) => {
            limits.count = inferred_count(pass, images);
        }
        Complaint::RequestBytes(None) if may_infer_a_limit(pass) => {
            limits.request_bytes = inferred_request_bytes(pass, images)?;
        }
        _ => return None,
    }
    Some(limits)
}

/// A limit that is inferred from the images would shrink with each removal, so it is applied only once.
fn may_infer_a_limit(pass: &Pass) -> bool {
    !has_removed_any(pass) && pass.failures().is_some_and(|failures| !failures.is_outdated)
}

/// As many images as the server has accepted before, or else half of them.
fn inferred_count(pass: &Pass, images: &[SentImage]) -> usize {
    let accepted = accepted_images(pass, images).len();
    if (1..images.len()).contains(&accepted) { accepted } else { images.len() / 2 }
}

/// Room for the text, and for as many bytes of images as the server has accepted before, or else for half of them.
fn inferred_request_bytes(pass: &Pass, images: &[SentImage]) -> Option<usize> {
    let request = request_bytes(pass, images);
    let image_bytes = total_bytes(images);
    // Where the text is the larger part, the cure is a compaction.
    if image_bytes < request / 2 {
        return None;
    }
    let half = image_bytes / 2;
    let accepted = total_bytes(accepted_images(pass, images));
    let kept = if (half..image_bytes).contains(&accepted) { accepted } else { half };
    Some(request - image_bytes + kept)
}

/// The limits of the protocol's maker, without those that an accepted request shows this server not to have.
///
/// `None` if they are not known, or if a quick look shows that the images are within them.
pub(super) fn forecast_limits(pass: &Pass, images: &[SentImage]) -> Option<ImageLimits> {
    let recipient = pass.recipient();
    let makers = recipient.limits()?;
    let mut limits = ImageLimits { count: recipient.most_images(makers), ..makers.images };
    let may_be_too_long = stored_bytes(pass) > limits.request_bytes;
    let may_break_a_limit = may_be_too_long
        || images.len() > CROWD
        || images.len() > limits.count
        || images.iter().any(|image| image.is_outside(&limits));
    if !may_break_a_limit {
        return None;
    }

    let accepted = accepted_images(pass, images);
    let longest_accepted_side = accepted.iter().map(|image| image.longest_side()).max().unwrap_or(0);
    if accepted.iter().any(|image| image.bytes > limits.bytes) {
        limits.bytes = UNLIMITED;
    }
    if longest_accepted_side > limits.longest_side {
        limits.longest_side = UNLIMITED;
    }
    if accepted.len() > CROWD && longest_accepted_side > limits.longest_side_in_crowd {
        limits.longest_side_in_crowd = UNLIMITED;
    }
    if accepted.len() > limits.count {
        limits.count = UNLIMITED;
    }
    // A limit that the request cannot reach is dropped too, which spares parsing every message to measure it.
    let last_accepted = pass.last_accepted().unwrap_or(0);
    if !may_be_too_long || request_bytes_before(pass, last_accepted, accepted.len()) > limits.request_bytes {
        limits.request_bytes = UNLIMITED;
    }
    Some(limits)
}

/// The images that the session's model has received and answered.
fn accepted_images<'i>(pass: &Pass, images: &'i [SentImage]) -> Vec<&'i SentImage> {
    images.iter().filter(|image| pass.was_accepted(image.place)).collect()
}

/// The length of the lines that the history comes from. A request is never longer, and this needs no parsing.
fn stored_bytes(pass: &Pass) -> usize {
    pass.history().items.iter().map(|item| pass.session.entry_size(item.content_row()) as usize).sum()
}
