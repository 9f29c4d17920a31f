//! Whether an image block holds a whole image, judged by its structure.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use imagesize::ImageType;
use img_parts::jpeg::Jpeg;
use img_parts::png::Png;
use img_parts::webp::WebP;

pub(crate) struct Image {
    pub mime_type: &'static str,
    pub longest_side: usize,
    pub shortest_side: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flaw {
    NotBase64,
    UnknownFormat,
    Incomplete,
}

pub(crate) fn examine(base64: &str) -> Result<Image, Flaw> {
    let bytes = match STANDARD_PAD_INDIFFERENT.decode(base64) {
        Ok(bytes) if !bytes.is_empty() => img_parts::Bytes::from(bytes),
        _ => return Err(Flaw::NotBase64),
    };
    let (mime_type, is_whole) = match imagesize::image_type(&bytes) {
        Ok(ImageType::Png) => {
            ("image/png", Png::from_bytes(bytes.clone()).is_ok_and(|png| png.chunk_by_type(*b"IEND").is_some()))
        }
        Ok(ImageType::Jpeg) => {
            ("image/jpeg", Jpeg::from_bytes(bytes.clone()).is_ok_and(|jpeg| has_its_end(&jpeg, &bytes)))
        }
        Ok(ImageType::Webp) => ("image/webp", WebP::from_bytes(bytes.clone()).is_ok()),
        Ok(ImageType::Gif) => ("image/gif", bytes.iter().rfind(|&&byte| byte != 0) == Some(&b';')),
        _ => return Err(Flaw::UnknownFormat),
    };
    let size = imagesize::blob_size(&bytes).ok().filter(|_| is_whole).ok_or(Flaw::Incomplete)?;
    Ok(Image { mime_type, longest_side: size.width.max(size.height), shortest_side: size.width.min(size.height) })
}

/// The end marker of an embedded thumbnail does not count, and data may follow the real one.
fn has_its_end(jpeg: &Jpeg, bytes: &[u8]) -> bool {
    let scan = jpeg.segments().last().filter(|segment| segment.has_entropy());
    let scan_start = scan.map(|scan| bytes.len() - (scan.len_with_entropy() - scan.len()));
    scan_start.is_some_and(|start| memchr::memmem::rfind(&bytes[start..], b"\xFF\xD9").is_some())
}
