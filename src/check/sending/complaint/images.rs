//! Reads errors about the number of images, or about their sizes in pixels.

use super::ImageComplaint;
use super::numbers::limit_in;

/// A smaller number of pixels is no upper limit on a side.
const LEAST_SIDE_LIMIT: usize = 100;
/// A number of pixels from this one on is an area, and not a side.
const LEAST_AREA_LIMIT: usize = 100_000;

/// For an error that mentions images, and names no size in bytes.
pub(super) fn complaint_in(lower: &str) -> ImageComplaint {
    let dimensions = pattern!(r"pixel | \dpx | \bpx | dimension | width | height | resolution | \d\s?x\s?\d");
    if dimensions.is_match(lower) {
        about_dimensions(lower)
    } else if refuses_all_images(lower) {
        ImageComplaint::Count(Some(0))
    } else {
        about_count(lower)
    }
}

fn about_dimensions(lower: &str) -> ImageComplaint {
    let too_large = pattern!(r"exceed | max | too.(large|big) | at.most | (not|no).(be.)?(larger|more|greater)");
    // "Both must be at least 8 pixels"
    let lower_bound = pattern!(r"(?: at.least | minimum | larger.than | greater.than ) \D{0,20} (\d{1,3}) \b");
    // "max allowed size for many-image requests"
    let crowd = pattern!(r"(many|multi(ple)?).image");

    if !too_large.is_match(lower)
        && let Some(bound) = lower_bound.captures(lower)
    {
        let stated: usize = bound[1].parse().unwrap_or(0);
        // "Larger than 10" leaves 10 itself out.
        let shortest = if bound[0].contains("than") { stated + 1 } else { stated };
        return ImageComplaint::ShortestSide(shortest);
    }
    match limit_in(lower, LEAST_SIDE_LIMIT) {
        Some(area) if area >= LEAST_AREA_LIMIT => ImageComplaint::Area(area),
        Some(side) if crowd.is_match(lower) => ImageComplaint::LongestSideInCrowd(side),
        Some(side) => ImageComplaint::LongestSide(side),
        None => ImageComplaint::Data,
    }
}

/// Whether the model takes no images at all, as opposed to none of some kind, or only so many.
fn refuses_all_images(lower: &str) -> bool {
    // "No endpoints found that support image input", "unknown variant `image_url`, expected `text`"
    let not_supported = pattern!(
        r"(not|n't|\bno) \b .{0,30} (support|accept|allow) \w* \s (for\s)? .? (image|vision|multi.?modal)
          | (images|image.inputs?|image.content|image_url|vision) .{0,24} (not.(supported|enabled|allowed)|only.supported)
          | unknown.variant..?image | not.a.(multi.?modal|vision) | text.only"
    );
    let some_kind = pattern!(r"format | mime | media.type | png | jpe?g | gif | webp | animated | \b role \b");
    not_supported.is_match(lower) && !some_kind.is_match(lower) && limit_in(lower, 1).is_none()
}

fn about_count(lower: &str) -> ImageComplaint {
    let only_one = pattern!(r"(only|most|than) \s (one|a.single) \s image");
    // "At most 0 image(s) may be provided"
    let limit_of_zero = pattern!(r"(most|max\w*|limit|up.to) (\s (of|is))? :? \s 0 \b");
    let per_message = pattern!(r"(per|each|one|single|in.a) \s (message|turn) \b");

    let most = if only_one.is_match(lower) {
        Some(1)
    } else if limit_of_zero.is_match(lower) {
        Some(0)
    } else if says_there_are_too_many(lower) {
        limit_in(lower, 1)
    } else {
        return ImageComplaint::Data;
    };
    match most {
        Some(most) if per_message.is_match(lower) => ImageComplaint::CountInMessage(most),
        _ => ImageComplaint::Count(most),
    }
}

fn says_there_are_too_many(lower: &str) -> bool {
    // "Too many images", "Image count 9", "contains 52 images"
    let quantity = pattern!(r"too.(many|much) | \b count \b | number.of | \d \s images? | images .{0,30} (limit|max)");
    let bound = pattern!(r"max | limit | at.most | up.to | exceed | more.than | only | too.m | >");
    // "Exceeded limit on max images per request"
    let limit_on_images = pattern!(r"(max|limit).{0,30} images");
    (quantity.is_match(lower) && bound.is_match(lower)) || limit_on_images.is_match(lower)
}
