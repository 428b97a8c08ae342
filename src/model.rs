//! Calling a model: wire protocols, retries and what was spent.

mod address;
mod anthropic;
mod chat;
mod client;
mod endpoint;
mod failure;
mod liveness;
pub mod loopback;
mod meter;
mod openai;
mod relay;
mod retry;
pub mod scripted;
mod settings;
mod surrogates;

pub use address::limits_by_endpoint;
pub use chat::{Image, Message, Reply, Request, ToolCall, ToolDefinition};
pub use client::Client;
pub use endpoint::{Completion, Endpoint, Outgoing, http_client};
pub use meter::{Ask, Cache, Call, Fault, Meter, Permit, Spend, Usage};
pub use relay::{Entry, Relayed};
pub use settings::check;
