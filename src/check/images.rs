//! Images that would be sent and are broken, or too large alone or together.

use rayon::prelude::*;
use serde_json::{Value, json};

use super::outgoing::{REPAIRED_MARK, Refusal, home_of, stored_blocks};
use super::pass::Pass;
use super::{Rule, Severity};
use crate::json::{self, text};
use crate::read::dialect::is_blob_reference;
use crate::read::row::{Flags, Kind};
use crate::session::image::{Image, examine};
use crate::session::limits::{LIMITS, Limits};
use crate::session::sent::{Outline, text_block};
use crate::words::{count, gist, number, size};

pub(super) static BAD_IMAGE: Rule = Rule {
    code: "provider_reject::bad_image",
    severity: Severity::Error,
    summary: "an image is not base64, is cut short, or is not the type it claims",
    symptom: "Every request fails with HTTP 400, such as \"Could not process image\".",
    cause: "A tool that read a half-written file, trusted a file's ending, or had its output masked or cut.",
    repair: "If the bytes are good, the type is corrected. Otherwise a text note takes the image's place.",
};

pub(super) static IMAGE_TOO_LARGE: Rule = Rule {
    code: "provider_reject::image_too_large",
    severity: Severity::Error,
    summary: "an image is over the API's limit",
    symptom: "Every request fails. Anthropic takes 5 MiB of base64 and 8,000 pixels a side, or 2,000 once there are \
              over 20 images.",
    cause: "A screenshot or a photo that an extension added without resizing it.",
    repair: "A text note takes the image's place.",
};

pub(super) static REQUEST_TOO_LARGE: Rule = Rule {
    code: "provider_reject::request_too_large",
    severity: Severity::Error,
    summary: "the images together are over the API's limit",
    symptom: "Every request fails with HTTP 413 or 400. Anthropic takes 32 MiB and 100 or 600 images, by model; \
              OpenAI 512 MiB and 1,500; Google 20 MiB and 3,600.",
    cause: "Many screenshots, which count for few tokens and so do not bring on a compaction.",
    repair: "Text notes take the place of the oldest images until the request fits. Where another branch has the \
             same image, a `context_edit` does this for the active one only.",
};

pub(super) static REFUSED_IMAGE: Rule = Rule {
    code: "provider_reject::refused_image",
    severity: Severity::Error,
    summary: "the last reply failed because the provider refused an image that looks sound",
    symptom: "Every request fails with an error that names an image.",
    cause: "A limit or a decoder at the provider that is stricter than the known ones.",
    repair: "Text notes take the place of the images added since the last good reply, as a guess.",
};

/// Room for the system prompt, the tools and the next turn, once a request has to be made to fit.
const HEADROOM: usize = 1 << 20;

/// An image block that would be sent.
struct Sent {
    /// Its message's place in the history, and its own in the message.
    at: (usize, usize),
    bytes: usize,
    claimed: String,
    verdict: Result<Image, String>,
}

pub(super) fn images(pass: &mut Pass) {
    let images = find(pass);
    let _ = broken(pass, &images) || oversize(pass, &images) || too_many(pass, &images) || refused(pass, &images);
    let blames_an_image = |(_, error): &(_, String)| error.to_lowercase().contains("image");
    if !pass.patch.is_empty()
        && let Some((_, error)) = pass.stored_error().filter(blames_an_image)
    {
        // Without this, the next check would blame the images that are left.
        pass.patch.append(json!({ "type": "custom", "customType": REPAIRED_MARK, "data": {} }));
        pass.memory.stored_error = Some(error);
    }
}

fn find(pass: &Pass) -> Vec<Sent> {
    let (session, history) = (pass.session, pass.history());
    let outlines = history
        .outlines
        .iter()
        .enumerate()
        .filter(|(_, outline)| outline.is_prompt() || outline.kind == Kind::ToolResult);
    let candidates: Vec<_> =
        outlines.filter(|(_, outline)| outline.flags.intersects(Flags::HAS_IMAGE | Flags::SUSPECT)).collect();
    let images_in = |&(place, outline): &(usize, &Outline)| {
        // Pi sends any block that is not text as an image, except in a result that has no image.
        let takes_any = outline.kind != Kind::ToolResult || outline.flags.contains(Flags::HAS_IMAGE);
        let is_stored_elsewhere =
            |block: &Value| session.dialect.inline.is_some() && is_blob_reference(text(&block["data"]));
        let blocks = stored_blocks(session, &history.items[place]).into_iter().enumerate();
        blocks.filter(move |(_, block)| takes_any && block["type"] != "text" && !is_stored_elsewhere(block)).map(
            move |(index, block)| {
                let verdict = match text(&block["type"]) {
                    "image" => examine(text(&block["data"])).map_err(|fault| format!("an image {fault}")),
                    other => Err(format!("a `{}` block would be sent as an image", gist(other, 30))),
                };
                Sent {
                    at: (place, index),
                    bytes: text(&block["data"]).len(),
                    claimed: text(&block["mimeType"]).to_owned(),
                    verdict,
                }
            },
        )
    };
    candidates.par_iter().flat_map_iter(images_in).collect()
}

/// Changes the chosen blocks, one edit to a message. Returns words that say where.
fn rewrite(pass: &mut Pass, chosen: &[&Sent], on_branch: bool, change: impl Fn(&mut Value, &Sent)) -> &'static str {
    let mut scope = "";
    for images in chosen.chunk_by(|a, b| a.at.0 == b.at.0) {
        let item = &pass.history().items[images[0].at.0];
        let mut blocks = stored_blocks(pass.session, item);
        images.iter().for_each(|image| change(&mut blocks[image.at.1], image));
        if on_branch {
            scope = scope.max(pass.set_blocks_on_branch(item, blocks));
        } else {
            pass.set_blocks(item, blocks);
        }
    }
    scope
}

fn note(why: &str) -> impl Fn(&mut Value, &Sent) {
    move |block, _| *block = text_block(format!("[An image was removed here: {why}.]"))
}

fn broken(pass: &mut Pass, images: &[Sent]) -> bool {
    let is_broken = |image: &&Sent| !image.verdict.as_ref().is_ok_and(|found| found.mime_type == image.claimed);
    let chosen: Vec<&Sent> = images.iter().filter(is_broken).collect();
    rewrite(pass, &chosen, false, |block, image| match &image.verdict {
        Ok(found) => block["mimeType"] = found.mime_type.into(),
        Err(_) if block["type"] == "image" => note("its data was damaged")(block, image),
        Err(_) => *block = text_block(json::to_string(block)),
    });
    for image in &chosen {
        let (key, message, fix) = match &image.verdict {
            Ok(found) => (
                "mimeType",
                format!("an image claims to be `{}` and is {}", gist(&image.claimed, 30), found.mime_type),
                "correct the type",
            ),
            Err(fault) => ("data", fault.clone(), "put text in its place"),
        };
        pass.report(&BAD_IMAGE, home_of(&pass.history().items[image.at.0]), &[key], message).fix(fix);
    }
    !chosen.is_empty()
}

fn oversize(pass: &mut Pass, images: &[Sent]) -> bool {
    let side = |image: &Sent| image.verdict.as_ref().map_or(0, |found| found.longest_side);
    let is_too_large =
        |image: &Sent, limits: &Limits| image.bytes > limits.image_bytes || side(image) > limits.image_side;
    let is_crowded = |image: &Sent, limits: &Limits| {
        images.len() > limits.crowded_image_side.0 && side(image) > limits.crowded_image_side.1
    };
    // Being too large for a crowd depends on the branch; being too large at all does not.
    for (on_branch, breaks) in [(false, &is_too_large as &dyn Fn(&Sent, &Limits) -> bool), (true, &is_crowded)] {
        let mut chosen = Vec::new();
        for image in images {
            let Some(refusal) = pass.refusal(|limits| breaks(image, limits)) else { continue };
            let crowd = if on_branch { format!(", one of {}", images.len()) } else { String::new() };
            let fault =
                format!("an image is {} and {} pixels a side{crowd}", size(image.bytes as u64), number(side(image)));
            pass.report_refusal(
                &IMAGE_TOO_LARGE,
                refusal,
                &pass.history().items[image.at.0],
                "data",
                &fault,
                "put a note in its place",
            );
            chosen.extend(refusal.is_certain.then_some(image));
        }
        if !chosen.is_empty() {
            rewrite(pass, &chosen, on_branch, note("it was over the provider's size limit"));
            return true;
        }
    }
    false
}

fn too_many(pass: &mut Pass, images: &[Sent]) -> bool {
    let (session, history) = (pass.session, pass.history());
    let Some(oldest) = images.first() else { return false };
    let sent: Vec<_> = history
        .items
        .iter()
        .zip(&history.outlines)
        .filter(|(_, outline)| outline.is_sent())
        .map(|(item, _)| item)
        .collect();
    let mut bytes: usize = sent.iter().map(|item| session.row(home_of(item)).len as usize).sum();
    if LIMITS.iter().any(|limits| bytes > limits.request_bytes) {
        const WRAPPING: usize = 100;
        bytes = sent
            .par_iter()
            .map(|item| json::to_string(&session.message(item)["content"]).len() + WRAPPING)
            .sum::<usize>()
            + WRAPPING * images.len();
    }
    let (recipient, text_bytes) =
        (pass.recipient(), bytes.saturating_sub(images.iter().map(|image| image.bytes).sum()));
    let is_over = |limits: &Limits, bytes: usize, left: usize| {
        left > recipient.most_images(limits) || (bytes > limits.request_bytes && text_bytes < limits.request_bytes)
    };
    let Some(refusal @ Refusal { by, .. }) = pass.refusal(|limits| is_over(limits, bytes, images.len())) else {
        return false;
    };
    let fault = format!("the request is {} with {}", size(bytes as u64), count(images.len(), "image"));
    let mut chosen = Vec::new();
    for image in images.iter().filter(|_| refusal.is_certain) {
        if is_over(by, bytes + HEADROOM, images.len() - chosen.len()) {
            bytes -= image.bytes;
            chosen.push(image);
        }
    }
    let scope = rewrite(pass, &chosen, true, note("the request was over the provider's size limit"));
    let fix = format!("put notes in place of the oldest {}{scope}", count(chosen.len(), "image"));
    pass.report_refusal(&REQUEST_TOO_LARGE, refusal, &history.items[oldest.at.0], "data", &fault, &fix);
    refusal.is_certain
}

fn refused(pass: &mut Pass, images: &[Sent]) -> bool {
    let last_accepted = pass.history().outlines.iter().rposition(|outline| outline.is_good_reply());
    let chosen: Vec<&Sent> = images.iter().filter(|image| Some(image.at.0) > last_accepted).collect();
    let names_an_image = |(_, error): &(_, String)| {
        let error = error.to_lowercase();
        error.contains("image")
            && ["process", "exceed", "invalid", "not valid", "too large", "unsupported"]
                .iter()
                .any(|word| error.contains(word))
    };
    let Some((failed, _)) = (!chosen.is_empty()).then(|| pass.stored_error()).flatten().filter(names_an_image) else {
        return false;
    };
    let scope = rewrite(pass, &chosen, true, note("the provider refused it"));
    let fix = format!("put notes in place of the newest {}{scope}", count(chosen.len(), "image"));
    pass.report(&REFUSED_IMAGE, failed, &["errorMessage"], "the provider refuses an image").fix(fix).guess_if(true);
    true
}
