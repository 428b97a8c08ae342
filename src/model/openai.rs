//! The OpenAI chat-completions protocol, as the many servers that speak it really do.

mod request;
mod response;

pub use request::{Encoder, check};
pub use response::decode;

pub const PATH: [&str; 2] = ["chat", "completions"];
