//! Whether an image block holds a whole image, judged by its structure.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use imagesize::ImageType;
use img_parts::Bytes;
use img_parts::jpeg::Jpeg;
use img_parts::png::Png;
use img_parts::webp::WebP;

/// An image that is whole. Its sides are in pixels.
pub(crate) struct Image {
    pub mime_type: &'static str,
    pub longest_side: usize,
    pub shortest_side: usize,
}

/// Why some data is not a whole image.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flaw {
    NotBase64,
    UnknownFormat,
    Incomplete,
}

pub(crate) fn examine(base64: &str) -> Result<Image, Flaw> {
    let bytes = match STANDARD_PAD_INDIFFERENT.decode(base64) {
        Ok(bytes) if !bytes.is_empty() => Bytes::from(bytes),
        _ => return Err(Flaw::NotBase64),
    };
    let (mime_type, is_whole) = match imagesize::image_type(&bytes) {
        Ok(ImageType::Png) => ("image/png", is_whole_png(&bytes)),
        Ok(ImageType::Jpeg) => ("image/jpeg", is_whole_jpeg(&bytes)),
        Ok(ImageType::Webp) => ("image/webp", WebP::from_bytes(bytes.clone()).is_ok()),
        Ok(ImageType::Gif) => ("image/gif", is_whole_gif(&bytes)),
        _ => return Err(Flaw::UnknownFormat),
    };
    if !is_whole {
        return Err(Flaw::Incomplete);
    }
    let size = imagesize::blob_size(&bytes).map_err(|_| Flaw::Incomplete)?;
    Ok(Image { mime_type, longest_side: size.width.max(size.height), shortest_side: size.width.min(size.height) })
}

fn is_whole_png(bytes: &Bytes) -> bool {
    Png::from_bytes(bytes.clone()).is_ok_and(|png| png.chunk_by_type(*b"IEND").is_some())
}

/// The end marker is looked for only in the last scan. An embedded thumbnail has one too, and data may follow the real
/// one.
fn is_whole_jpeg(bytes: &Bytes) -> bool {
    let Ok(jpeg) = Jpeg::from_bytes(bytes.clone()) else { return false };
    let Some(scan) = jpeg.segments().last().filter(|segment| segment.has_entropy()) else { return false };
    let scan_length = scan.len_with_entropy() - scan.len();
    memchr::memmem::rfind(&bytes[bytes.len() - scan_length..], b"\xFF\xD9").is_some()
}

/// A GIF ends in `;`, though some writers pad it with zeros.
fn is_whole_gif(bytes: &[u8]) -> bool {
    bytes.iter().rfind(|&&byte| byte != 0) == Some(&b';')
}
