//! The images that the history sends: finding them, measuring them, and putting notes in their place.

use rayon::prelude::*;

use crate::check::pass::Pass;
use crate::check::sending::content::{ChangeMade, stored_blocks};
use crate::json;
use crate::message::{Block, BlockKind};
use crate::read::row::{Kind, RowFlags};
use crate::session::Session;
use crate::session::history::{History, Outline};
use crate::session::image::{Flaw, Image, examine};
use crate::session::limits::ImageLimits;

/// About how many bytes a request spends on the JSON around one message or one image.
const WRAPPING_BYTES: usize = 100;

/// A block that would be sent as an image.
pub(super) struct SentImage {
    /// Its message's place in the history.
    pub place: usize,
    /// Its own index among that message's blocks.
    pub block: usize,
    /// The length of its base64.
    pub bytes: usize,
    /// The block's type as it is written. Pi sends more than `image` blocks as images.
    pub block_type: String,
    pub claimed_mime_type: String,
    pub examined: Result<Image, Flaw>,
}

impl SentImage {
    pub fn is_image_block(&self) -> bool {
        BlockKind::named(&self.block_type) == BlockKind::Image
    }

    /// It is 0 for a broken image.
    pub fn longest_side(&self) -> usize {
        self.examined.as_ref().map_or(0, |image| image.longest_side)
    }

    /// Whether it breaks one of the limits that hold for each image by itself.
    pub fn is_outside(&self, limits: &ImageLimits) -> bool {
        if self.bytes > limits.bytes {
            return true;
        }
        let Ok(image) = &self.examined else { return false };
        let area = image.longest_side.saturating_mul(image.shortest_side);
        image.longest_side > limits.longest_side || image.shortest_side < limits.shortest_side || area > limits.area
    }
}

/// The images of the history, oldest first.
pub(super) fn find_images(pass: &Pass) -> Vec<SentImage> {
    let session = pass.session;
    let history = pass.history();
    let places: Vec<usize> =
        (0..history.items.len()).filter(|&place| may_send_images(&history.outlines[place])).collect();
    places.par_iter().flat_map_iter(|&place| images_at(session, history, place)).collect()
}

/// Pi sends any block that is not text as an image, except in a result that has no real image.
fn may_send_images(outline: &Outline) -> bool {
    if outline.kind == Kind::ToolResult {
        return outline.flags.contains(RowFlags::HAS_IMAGE);
    }
    outline.is_prompt() && outline.flags.intersects(RowFlags::HAS_IMAGE | RowFlags::NEEDS_READING)
}

fn images_at(session: &Session, history: &History, place: usize) -> Vec<SentImage> {
    let mut images = Vec::new();
    for (index, block) in stored_blocks(session, &history.items[place]).iter().enumerate() {
        let data = block.image_data();
        let is_stored_elsewhere = session.dialect_traits().is_image_reference(data);
        if block.kind() == BlockKind::Text || is_stored_elsewhere {
            continue;
        }
        images.push(SentImage {
            place,
            block: index,
            bytes: data.len(),
            block_type: block.type_name().to_owned(),
            claimed_mime_type: block.mime_type().to_owned(),
            examined: examine(data),
        });
    }
    images
}

pub(super) fn total_bytes<'i>(images: impl IntoIterator<Item = &'i SentImage>) -> usize {
    images.into_iter().map(|image| image.bytes).sum()
}

/// About the length of a request with the whole history, which holds `images`.
pub(super) fn request_bytes(pass: &Pass, images: &[SentImage]) -> usize {
    request_bytes_before(pass, pass.history().items.len(), images.len())
}

/// About the length of a request with the messages before the place `end`, which hold so many images.
pub(super) fn request_bytes_before(pass: &Pass, end: usize, image_count: usize) -> usize {
    let session = pass.session;
    let history = pass.history();
    let places = (0..end).into_par_iter().filter(|&place| history.outlines[place].is_sent());
    let messages = places.map(|place| session.message(&history.items[place]));
    let message_bytes: usize = messages.map(|message| json::to_string(message.content()).len() + WRAPPING_BYTES).sum();
    message_bytes + WRAPPING_BYTES * image_count
}

/// The text that takes an image's place.
pub(super) fn note(why: &str) -> Block {
    Block::text(format!("[An image was removed here: {why}.]"))
}

/// Puts a note in the place of each image, with one change to each message.
///
/// Other branches keep the images, since they may be on a server that takes them. The answer is
/// [`ChangeMade::ByBranchEdit`] if that took an edit for any message.
pub(super) fn replace_with_notes(pass: &mut Pass, images: &[&SentImage], why: &str) -> ChangeMade {
    let mut made = ChangeMade::InPlace;
    for in_one_message in images.chunk_by(|a, b| a.place == b.place) {
        let item = &pass.history().items[in_one_message[0].place];
        let mut blocks = stored_blocks(pass.session, item);
        for image in in_one_message {
            blocks[image.block] = note(why);
        }
        let made_here = pass.set_blocks_on_branch(item, blocks);
        if made_here == ChangeMade::ByBranchEdit {
            made = made_here;
        }
    }
    made
}
