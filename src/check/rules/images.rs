//! Images that would be sent and are broken, or too large alone or together.

use rayon::prelude::*;
use serde_json::Value;

use crate::check::pass::Pass;
use crate::check::sending::complaint::{Complaint, ImageComplaint};
use crate::check::sending::evidence::Grounds;
use crate::check::sending::outgoing::{home_of, stored_blocks};
use crate::check::{Rule, Severity};
use crate::json::{self, text};

use crate::read::row::{Flags, Kind};
use crate::session::image::{Flaw, Image, examine};
use crate::session::limits::Api;
use crate::session::limits::CROWD;
use crate::session::limits::ImageLimits;
use crate::untyped::text_block;
use crate::words::{count, gist, number, size};

pub(crate) static BAD_IMAGE: Rule = Rule {
    code: "provider_reject::bad_image",
    severity: Severity::Error,
    summary: "an image is not base64, is cut short, or is not the type it claims",
    symptom: "Every request fails with HTTP 400, such as \"Could not process image\".",
    cause: "A tool that read a half-written file, trusted a file's ending, or had its output masked or cut.",
    repair: "If the bytes are good, the type is corrected. Otherwise a text note takes the image's place.",
};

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

pub(crate) static REFUSED_IMAGE: Rule = Rule {
    code: "provider_reject::refused_image",
    severity: Severity::Error,
    summary: "the last reply failed because the provider refused an image that looks sound",
    symptom: "Every request fails with an error that names an image.",
    cause: "A limit or a decoder at the provider that is stricter than the known ones.",
    repair: "Text notes take the place of the images that this model has not yet accepted, as a guess.",
};

/// The most room that is left for the system prompt, the tools and the next turn, once a request has to be made to fit.
const HEADROOM: usize = 1 << 20;
/// About what a request spends on the JSON around one message or one image.
const WRAPPING: usize = 100;

/// An image block that would be sent.
struct Sent {
    /// Its message's place in the history.
    place: usize,
    /// Its own place in the message.
    block: usize,
    bytes: usize,
    /// The block's type. Pi sends more than `image` blocks as images.
    kind: String,
    claimed_type: String,
    examined: Result<Image, Flaw>,
}

impl Sent {
    fn longest_side(&self) -> usize {
        self.examined.as_ref().map_or(0, |image| image.longest_side)
    }

    fn is_outside(&self, limits: &ImageLimits) -> bool {
        let has_bad_dimensions = self.examined.as_ref().is_ok_and(|image| {
            let area = image.longest_side.saturating_mul(image.shortest_side);
            image.longest_side > limits.longest_side || image.shortest_side < limits.shortest_side || area > limits.area
        });
        self.bytes > limits.bytes || has_bad_dimensions
    }

    fn description(&self) -> String {
        format!("an image is {} and {} pixels a side", size(self.bytes as u64), number(self.longest_side()))
    }
}

/// Where a note goes in.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    EveryBranch,
    ActiveBranch,
}

/// Each step that changes anything ends the pass, so that the next judges the images that are left.
pub(crate) fn images(pass: &mut Pass) {
    let images = find(pass);
    if images.is_empty() || mend_broken(pass, &images) {
        return;
    }
    if let Some(limits) = stated_limits(pass, &images)
        && enforce(pass, &images, &limits, Grounds::Stated)
    {
        return;
    }
    if let Some((limits, grounds)) = forecast_limits(pass, &images)
        && enforce(pass, &images, &limits, grounds)
    {
        return;
    }
    remove_suspects(pass, &images);
}

fn find(pass: &Pass) -> Vec<Sent> {
    let (session, history) = (pass.session, pass.history());
    let may_hold_one = |&place: &usize| {
        let outline = &history.outlines[place];
        (outline.is_prompt() || outline.kind == Kind::ToolResult)
            && outline.flags.intersects(Flags::HAS_IMAGE | Flags::NEEDS_READING)
    };
    let images_at = |&place: &usize| {
        let outline = &history.outlines[place];
        let mut images = Vec::new();
        // Pi sends any block that is not text as an image, except in a result that has no image.
        if outline.kind == Kind::ToolResult && !outline.flags.contains(Flags::HAS_IMAGE) {
            return images;
        }
        for (index, block) in stored_blocks(session, &history.items[place]).iter().enumerate() {
            let data = text(&block["data"]);
            let is_stored_elsewhere = session.dialect_traits().is_image_reference(data);
            if block["type"] == "text" || is_stored_elsewhere {
                continue;
            }
            images.push(Sent {
                place,
                block: index,
                bytes: data.len(),
                kind: text(&block["type"]).to_owned(),
                claimed_type: text(&block["mimeType"]).to_owned(),
                examined: examine(data),
            });
        }
        images
    };
    let candidates: Vec<usize> = (0..history.items.len()).filter(may_hold_one).collect();
    candidates.par_iter().flat_map_iter(images_at).collect()
}

/// Changes the chosen blocks, one edit to a message. Returns words that say where.
fn rewrite(pass: &mut Pass, chosen: &[&Sent], scope: Scope, change: impl Fn(&mut Value, &Sent)) -> &'static str {
    let mut words = "";
    for images in chosen.chunk_by(|a, b| a.place == b.place) {
        let item = &pass.history().items[images[0].place];
        let mut blocks = stored_blocks(pass.session, item);
        for image in images {
            change(&mut blocks[image.block], image);
        }
        match scope {
            Scope::ActiveBranch => words = words.max(pass.set_blocks_on_branch(item, blocks)),
            Scope::EveryBranch => pass.set_blocks(item, blocks),
        }
    }
    words
}

fn note(why: &str) -> Value {
    text_block(format!("[An image was removed here: {why}.]"))
}

/// Returns whether anything was changed.
fn mend_broken(pass: &mut Pass, images: &[Sent]) -> bool {
    let is_named = pass.complaint() == Some(&Complaint::Image(ImageComplaint::Data));
    let mut chosen = Vec::new();
    for image in images {
        let mut fix = "put text in its place";
        let fault = match &image.examined {
            _ if image.kind != "image" => format!("a `{}` block would be sent as an image", gist(&image.kind, 30)),
            Ok(found) if found.mime_type == image.claimed_type => continue,
            Ok(found) => {
                fix = "correct the type";
                format!("an image claims to be `{}` and is {}", gist(&image.claimed_type, 30), found.mime_type)
            }
            Err(Flaw::NotBase64) => "an image is not base64".to_owned(),
            Err(Flaw::UnknownFormat) => "an image is not a PNG, JPEG, GIF or WebP".to_owned(),
            Err(Flaw::Incomplete) => "an image is cut short or damaged".to_owned(),
        };
        let flaw = image.examined.as_ref().err().copied();
        let google_takes_it = flaw == Some(Flaw::UnknownFormat) && image.claimed_type.starts_with("image/hei");
        let grounds = if image.kind != "image" || flaw == Some(Flaw::NotBase64) {
            Some(Grounds::Universal)
        } else if is_named {
            Some(Grounds::Stated)
        } else {
            pass.forecast(image.place, |limits| !(google_takes_it && limits.api == Api::Google))
        };
        let Some(grounds) = grounds else { continue };
        let key = if flaw.is_none() { "mimeType" } else { "data" };
        pass.report_refusal(&BAD_IMAGE, grounds, image.place, key, &fault, fix);
        if grounds.is_certain() {
            chosen.push(image);
        }
    }
    rewrite(pass, &chosen, Scope::EveryBranch, |block, image| match &image.examined {
        _ if image.kind != "image" => *block = text_block(json::to_string(block)),
        Ok(found) => block["mimeType"] = found.mime_type.into(),
        Err(_) => *block = note("its data was damaged"),
    });
    !chosen.is_empty()
}

/// The images that the session's model has received and answered.
fn accepted<'i>(pass: &Pass, images: &'i [Sent]) -> Vec<&'i Sent> {
    images.iter().filter(|image| pass.was_accepted(image.place)).collect()
}

fn has_removed_any(pass: &Pass) -> bool {
    let removals = [&IMAGE_TOO_LARGE, &REQUEST_TOO_LARGE, &REFUSED_IMAGE];
    pass.notes.log.findings.iter().any(|finding| finding.fix.is_some() && finding.is_among(&removals))
}

/// The limit that the last refusal states. If it has no figure, what the server is known to have accepted.
fn stated_limits(pass: &Pass, images: &[Sent]) -> Option<ImageLimits> {
    let mut limits = ImageLimits::NONE;
    match *pass.complaint()? {
        Complaint::Image(ImageComplaint::Count(Some(most))) => limits.count = most,
        Complaint::Image(ImageComplaint::CountInMessage(most)) => limits.count_in_message = most,
        Complaint::Image(ImageComplaint::Area(most)) => limits.area = most,
        Complaint::Image(ImageComplaint::Bytes(most)) if images.iter().any(|image| image.bytes > most) => {
            limits.bytes = most;
        }
        // No one image is that large, so the error means all of them.
        Complaint::Image(ImageComplaint::Bytes(most)) if !has_removed_any(pass) => limits.request_bytes = most,
        Complaint::Image(ImageComplaint::LongestSide(most)) => limits.longest_side = most,
        Complaint::Image(ImageComplaint::LongestSideInCrowd(most)) => limits.longest_side_in_crowd = most,
        Complaint::Image(ImageComplaint::ShortestSide(least)) => limits.shortest_side = least,
        Complaint::RequestBytes(Some(most)) => limits.request_bytes = most,
        // A limit that is inferred from the images would shrink with each removal, so it is applied only once.
        _ if has_removed_any(pass) || pass.failures()?.is_outdated => return None,
        Complaint::Image(ImageComplaint::Count(None)) => {
            let known_good = accepted(pass, images).len();
            limits.count = if (1..images.len()).contains(&known_good) { known_good } else { images.len() / 2 };
        }
        Complaint::RequestBytes(None) => {
            let (request, of_images) = (request_bytes(pass, images.len(), usize::MAX), total_bytes(images));
            // Where the text is the larger part, the cure is a compaction.
            if of_images < request / 2 {
                return None;
            }
            let known_good = total_bytes(accepted(pass, images));
            let kept = if (of_images / 2..of_images).contains(&known_good) { known_good } else { of_images / 2 };
            limits.request_bytes = request - of_images + kept;
        }
        _ => return None,
    }
    Some(limits)
}

/// The limits of the protocol's maker, without those that an accepted request shows this server not to have.
fn forecast_limits(pass: &Pass, images: &[Sent]) -> Option<(ImageLimits, Grounds)> {
    let recipient = pass.recipient();
    let table = recipient.limits()?;
    let mut limits = ImageLimits { count: recipient.most_images(table), ..table.images };
    let is_near_a_limit = images.len() > CROWD
        || images.len() > limits.count
        || images.iter().any(|image| image.is_outside(&limits))
        || stored_bytes(pass) > limits.request_bytes;
    if !is_near_a_limit {
        return None;
    }
    let accepted = accepted(pass, images);
    let longest_side = accepted.iter().map(|image| image.longest_side()).max().unwrap_or(0);
    if accepted.iter().any(|image| image.bytes > limits.bytes) {
        limits.bytes = usize::MAX;
    }
    if longest_side > limits.longest_side {
        limits.longest_side = usize::MAX;
    }
    if accepted.len() > CROWD && longest_side > limits.longest_side_in_crowd {
        limits.longest_side_in_crowd = usize::MAX;
    }
    if accepted.len() > limits.count {
        limits.count = usize::MAX;
    }
    let accepted_to = pass.last_accepted().unwrap_or(0);
    if stored_bytes(pass) <= limits.request_bytes
        || request_bytes(pass, accepted.len(), accepted_to) > limits.request_bytes
    {
        limits.request_bytes = usize::MAX;
    }
    Some((limits, recipient.known_limits().map_or(Grounds::Doubt, Grounds::OwnServer)))
}

fn total_bytes<'i>(images: impl IntoIterator<Item = &'i Sent>) -> usize {
    images.into_iter().map(|image| image.bytes).sum()
}

/// The length of the lines that are sent. A request is no longer, and this needs no parsing.
fn stored_bytes(pass: &Pass) -> usize {
    pass.history().items.iter().map(|item| pass.session.entry_size(home_of(item)) as usize).sum()
}

/// About the length of a request with the messages before place `end`, which hold so many images.
fn request_bytes(pass: &Pass, images: usize, end: usize) -> usize {
    let (session, history) = (pass.session, pass.history());
    let messages = history.items.par_iter().zip(&history.outlines).take(end).filter(|(_, outline)| outline.is_sent());
    let content: usize =
        messages.map(|(item, _)| json::to_string(&session.message(item)["content"]).len() + WRAPPING).sum();
    content + WRAPPING * images
}

/// Returns whether anything was changed.
fn enforce(pass: &mut Pass, images: &[Sent], limits: &ImageLimits, grounds: Grounds) -> bool {
    let mut outsize: Vec<&Sent> = images.iter().filter(|image| image.is_outside(limits)).collect();
    // If the server has taken some of them, it measures in another way, and the others are the ones that it means.
    if outsize.iter().any(|image| !pass.was_accepted(image.place)) {
        outsize.retain(|image| !pass.was_accepted(image.place));
    } else if has_removed_any(pass) {
        outsize.clear();
    }
    for image in &outsize {
        let fault = image.description();
        pass.report_refusal(&IMAGE_TOO_LARGE, grounds, image.place, "data", &fault, "put a note in its place");
    }
    if grounds.is_certain() && !outsize.is_empty() {
        // Another branch may be on a server that takes it.
        rewrite(pass, &outsize, Scope::ActiveBranch, |block, _| {
            *block = note("it was outside the provider's size limit")
        });
        return true;
    }
    thin_the_crowd(pass, images, limits, grounds)
        || thin_each_message(pass, images, limits, grounds)
        || make_request_fit(pass, images, limits, grounds)
}

/// Pi can send the images of one batch of results as one message, so all between two replies count together.
fn thin_each_message(pass: &mut Pass, images: &[Sent], limits: &ImageLimits, grounds: Grounds) -> bool {
    if images.len() <= limits.count_in_message {
        return false;
    }
    let outlines = &pass.history().outlines;
    let are_together = |a: &Sent, b: &Sent| !outlines[a.place..b.place].iter().any(|outline| outline.is_good_reply());
    let mut chosen = Vec::new();
    for together in images.chunk_by(are_together) {
        chosen.extend(&together[..together.len().saturating_sub(limits.count_in_message)]);
    }
    let Some(oldest) = chosen.first() else { return false };
    let fault = format!("a message has more than {}", count(limits.count_in_message, "image"));
    let fix = remove_oldest(pass, &chosen, grounds);
    pass.report_refusal(&REQUEST_TOO_LARGE, grounds, oldest.place, "data", &fault, &fix);
    grounds.is_certain()
}

/// The large images go, oldest first, until there are none or there is no longer a crowd.
fn thin_the_crowd(pass: &mut Pass, images: &[Sent], limits: &ImageLimits, grounds: Grounds) -> bool {
    let large = images.iter().filter(|image| image.longest_side() > limits.longest_side_in_crowd);
    let chosen: Vec<&Sent> = large.take(images.len().saturating_sub(CROWD)).collect();
    let Some(oldest) = chosen.first() else { return false };
    let fault = format!("{}, one of {}", oldest.description(), images.len());
    let fix = remove_oldest(pass, &chosen, grounds);
    pass.report_refusal(&IMAGE_TOO_LARGE, grounds, oldest.place, "data", &fault, &fix);
    grounds.is_certain()
}

fn make_request_fit(pass: &mut Pass, images: &[Sent], limits: &ImageLimits, grounds: Grounds) -> bool {
    if images.len() <= limits.count && limits.request_bytes == usize::MAX {
        return false;
    }
    let request = request_bytes(pass, images.len(), usize::MAX);
    let can_fit = request.saturating_sub(total_bytes(images)) < limits.request_bytes;
    let mut excess_bytes = 0;
    if request > limits.request_bytes && can_fit {
        excess_bytes = request - limits.request_bytes + HEADROOM.min(limits.request_bytes / 100);
    }
    let mut chosen = Vec::new();
    for image in images {
        if excess_bytes == 0 && images.len() - chosen.len() <= limits.count {
            break;
        }
        excess_bytes = excess_bytes.saturating_sub(image.bytes);
        chosen.push(image);
    }
    let Some(oldest) = chosen.first() else { return false };
    let fault = format!("the request is {} with {}", size(request as u64), count(images.len(), "image"));
    let fix = remove_oldest(pass, &chosen, grounds);
    pass.report_refusal(&REQUEST_TOO_LARGE, grounds, oldest.place, "data", &fault, &fix);
    grounds.is_certain()
}

/// Puts notes in place of these images if the grounds are certain. Returns the fix in words.
fn remove_oldest(pass: &mut Pass, chosen: &[&Sent], grounds: Grounds) -> String {
    let mut scope = "";
    if grounds.is_certain() {
        let why = "the request was over the provider's size limit";
        scope = rewrite(pass, chosen, Scope::ActiveBranch, |block, _| *block = note(why));
    }
    format!("put notes in place of the oldest {}{scope}", count(chosen.len(), "image"))
}

/// The server refuses an image, and nothing says which: those that it has never accepted are the suspects.
fn remove_suspects(pass: &mut Pass, images: &[Sent]) {
    let Some(failures) = pass.failures() else { return };
    let has_mended_any = has_removed_any(pass) || pass.notes.log.has(&BAD_IMAGE);
    if failures.complaint != Complaint::Image(ImageComplaint::Data) || failures.is_outdated || has_mended_any {
        return;
    }
    let mut suspects: Vec<&Sent> = images.iter().filter(|image| !pass.was_accepted(image.place)).collect();
    // An error names either the one format that it refuses, or the several that it takes.
    let error = failures.newest().error.to_lowercase();
    let named: Vec<&str> = ["png", "jpeg", "gif", "webp"].into_iter().filter(|format| error.contains(format)).collect();
    let is_meant =
        |image: &&Sent| named.iter().any(|format| image.claimed_type.ends_with(format)) == (named.len() == 1);
    if suspects.iter().any(is_meant) {
        suspects.retain(is_meant);
    }
    if suspects.is_empty() {
        return;
    }
    let scope = rewrite(pass, &suspects, Scope::ActiveBranch, |block, _| *block = note("the provider refused it"));
    let fix = format!("put notes in place of {} that it has not accepted{scope}", count(suspects.len(), "image"));
    let message = "the provider refuses an image";
    pass.report(&REFUSED_IMAGE, failures.newest().row, &["errorMessage"], message).fix(fix).guess_if(true);
}
