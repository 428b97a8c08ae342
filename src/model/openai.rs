//! The OpenAI chat-completions protocol, as the many servers that speak it really do.

mod request;
mod response;

pub use request::Encoder;
pub use response::decode;
