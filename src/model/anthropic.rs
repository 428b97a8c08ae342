//! Anthropic's Messages protocol.

mod request;
mod response;

use reqwest::header::HeaderName;

pub use request::encode;
pub use response::decode;

/// The version that other servers copy, and the last that takes a temperature.
pub const VERSION: &str = "2023-06-01";
pub const KEY_HEADER: HeaderName = HeaderName::from_static("x-api-key");

/// What a reply's echo calls a block of this kind. Every other block goes back as it came.
const TOOL_USE: &str = "tool_use";
