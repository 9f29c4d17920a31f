//! Images whose data is damaged, or is not what it claims to be.

use super::sent::{SentImage, note};
use crate::check::pass::Pass;
use crate::check::sending::complaint::{Complaint, ImageComplaint};
use crate::check::sending::content::stored_blocks;
use crate::check::sending::evidence::{RefusalEvidence, RefusedPart};
use crate::check::{Rule, Severity};
use crate::json;
use crate::message::Block;
use crate::session::image::Flaw;
use crate::session::limits::Api;
use crate::words::gist;

pub(crate) static BAD_IMAGE: Rule = Rule {
    code: "provider_reject::bad_image",
    severity: Severity::Error,
    summary: "an image is not base64, is cut short, or is not the type it claims",
    symptom: "Every request fails with HTTP 400, such as \"Could not process image\".",
    cause: "A tool that read a half-written file, trusted a file's ending, or had its output masked or cut.",
    repair: "If the bytes are good, the type is corrected. Otherwise a text note takes the image's place.",
};

const LONGEST_SHOWN_TYPE: usize = 30;

pub(super) fn mend_broken(pass: &mut Pass, images: &[SentImage]) {
    let mut to_mend = Vec::new();
    for image in images {
        let Some(fault) = describe_fault(image) else { continue };
        let Some(evidence) = evidence_against(pass, image) else { continue };
        let has_sound_data = image.examined.is_ok();
        pass.report_refused(RefusedPart {
            rule: &BAD_IMAGE,
            evidence,
            place: image.place,
            field: if has_sound_data { "mimeType" } else { "data" },
            fault: &fault,
            fix: if has_sound_data && image.is_image_block() { "correct the type" } else { "put text in its place" },
        });
        if evidence.is_certain() {
            to_mend.push(image);
        }
    }
    // A broken image is of no use to another branch either, so it is mended where it is stored.
    for in_one_message in to_mend.chunk_by(|a, b| a.place == b.place) {
        let item = &pass.history().items[in_one_message[0].place];
        let mut blocks = stored_blocks(pass.session, item);
        for image in in_one_message {
            mend(&mut blocks[image.block], image);
        }
        pass.set_blocks(item, blocks);
    }
}

/// `None` if the image is sound.
fn describe_fault(image: &SentImage) -> Option<String> {
    if !image.is_image_block() {
        return Some(format!("a `{}` block would be sent as an image", gist(&image.block_type, LONGEST_SHOWN_TYPE)));
    }
    match &image.examined {
        Ok(found) if found.mime_type == image.claimed_mime_type => None,
        Ok(found) => {
            let claimed = gist(&image.claimed_mime_type, LONGEST_SHOWN_TYPE);
            Some(format!("an image claims to be `{claimed}` and is {}", found.mime_type))
        }
        Err(Flaw::NotBase64) => Some("an image is not base64".to_owned()),
        Err(Flaw::UnknownFormat) => Some("an image is not a PNG, JPEG, GIF or WebP".to_owned()),
        Err(Flaw::Incomplete) => Some("an image is cut short or damaged".to_owned()),
    }
}

/// The evidence that the server refuses an image which has a fault.
fn evidence_against(pass: &Pass, image: &SentImage) -> Option<RefusalEvidence> {
    if !image.is_image_block() || matches!(image.examined, Err(Flaw::NotBase64)) {
        return Some(RefusalEvidence::NoServerTakesIt);
    }
    if pass.complaint() == Some(&Complaint::Image(ImageComplaint::Data)) {
        return Some(RefusalEvidence::LastError);
    }
    // Google also takes HEIC and HEIF, which pisess cannot examine.
    let is_heif =
        matches!(image.examined, Err(Flaw::UnknownFormat)) && image.claimed_mime_type.starts_with("image/hei");
    pass.forecast_refusal(image.place, |limits| !(is_heif && limits.api == Api::Google))
}

fn mend(block: &mut Block, image: &SentImage) {
    if !image.is_image_block() {
        *block = Block::text(json::to_string(block));
        return;
    }
    match &image.examined {
        Ok(found) => block.set_mime_type(found.mime_type),
        Err(_) => *block = note("its data was damaged"),
    }
}
