//! Calling a model: wire protocols, retries and what was spent.

mod chat;
mod client;
mod failure;
pub mod loopback;
mod meter;
mod openai;
mod retry;
pub mod scripted;

pub use chat::{Image, Message, Reply, Request, ToolCall, ToolDefinition};
pub use client::{Client, Completion, check, http_client};
pub use meter::{Fault, Meter, Spend, Usage};
