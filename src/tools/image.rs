//! Pictures, in the formats that models take.

use std::path::Path;

use crate::model::Image;

const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
/// No provider takes a larger one.
const MAX_BYTES: usize = 20 << 20;

pub fn is_named(file_name: &str) -> bool {
    Path::new(file_name).extension().is_some_and(|end| EXTENSIONS.iter().any(|known| end.eq_ignore_ascii_case(known)))
}

pub fn has_type(content_type: &str) -> bool {
    content_type.strip_prefix("image/").is_some_and(|kind| EXTENSIONS.iter().any(|known| kind.starts_with(known)))
}

/// The media type is taken from the content, because providers refuse an image that is mislabelled.
pub fn from_bytes(content: &[u8]) -> Result<Image, String> {
    if content.len() > MAX_BYTES {
        return Err(format!("the image is over {} MiB", MAX_BYTES >> 20));
    }
    Ok(Image::new(media_type(content).ok_or("it is not a PNG, JPEG, GIF or WebP image")?, content))
}

pub fn media_type(content: &[u8]) -> Option<&'static str> {
    match content {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
