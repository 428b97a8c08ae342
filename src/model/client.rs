//! One model: turns a conversation into a request of its protocol, and hands that to its endpoint.

use std::time::Duration;

use super::{
    Completion, Endpoint, Fault, Message, Meter, Outgoing, Relayed, Request, anthropic, meter::guess_tokens, openai,
};
use crate::api::{Model, Protocol};

/// About what providers count for an image of a megapixel.
pub(super) const TOKENS_PER_IMAGE: u64 = 1_500;
pub(super) const PROBE: &str = "Reply with OK.";
const CHECK_VISION: &str = "the request held an image and a probe without one got through, so if this model takes only \
                            text, use one that reads images or leave such tasks out with select";

pub struct Client {
    endpoint: Endpoint,
    openai: openai::Encoder,
}

impl Client {
    pub fn new(http: reqwest::Client, model: Model, key: Option<&str>) -> Result<Self, String> {
        Ok(Self { openai: openai::Encoder::new(&model), endpoint: Endpoint::new(http, model, key)? })
    }

    /// Gets one reply, if the model can give it within `time_left`. Cancel-safe.
    pub async fn complete(
        &self,
        request: Request<'_>,
        time_left: Duration,
        meter: &dyn Meter,
    ) -> Result<Completion, Fault> {
        // A prompt may quote the task, so the probe has one of its own.
        let probe = || {
            let system = request.system.map(|_| "Be brief.");
            self.encode(Request { system, messages: &[Message::User(PROBE.into())], ..request })
        };
        let outcome = self.endpoint.call(&self.encode(request), &probe, time_left, meter).await;
        let mut completion = outcome.map_err(|fault| match fault {
            // Servers refuse images in words and statuses of their own, and some of those name no image.
            Fault::Crash(cause) if request.messages.iter().any(|message| matches!(message, Message::Image(_))) => {
                Fault::Crash(format!("{cause}; {CHECK_VISION}"))
            }
            fault => fault,
        })?;
        if let Completion::Answered { reply, .. } = &mut completion {
            reply.cost_usd = self.endpoint.model().price.and_then(|price| reply.billed().cost_usd(price));
        }
        Ok(completion)
    }

    /// As `complete`, for a request that is in the model's protocol already.
    pub async fn relay(
        &self,
        request: &Relayed,
        attempt: u32,
        time_left: Duration,
        meter: &dyn Meter,
    ) -> Result<Completion, Fault> {
        let model = self.model();
        let limit_field = if model.protocol == Protocol::OpenAI { self.openai.max_tokens_field } else { "max_tokens" };
        let probe = || request.probe(model, limit_field, attempt);
        self.endpoint.call(&request.outgoing(model, limit_field, attempt), &probe, time_left, meter).await
    }

    pub fn model(&self) -> &Model {
        self.endpoint.model()
    }

    fn encode(&self, request: Request) -> Outgoing {
        let model = self.endpoint.model();
        let body = match model.protocol {
            Protocol::OpenAI => self.openai.encode(model, request),
            Protocol::Anthropic => anthropic::encode(model, request),
        };
        let body = body.expect("every key is text");
        let (images, image_bytes) = request.messages.iter().fold((0, 0), |(images, bytes), message| match message {
            Message::Image(image) => (images + 1, bytes + image.base64.len()),
            _ => (images, bytes),
        });
        let tokens = guess_tokens(body.len() - image_bytes) + images * TOKENS_PER_IMAGE;
        Outgoing { body: body.into(), tokens, attempt: request.attempt }
    }
}
