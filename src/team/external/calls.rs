//! The model calls of one run: which are let through, and what their endings mean for it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::{
    Json,
    http::{Method, StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use futures::future::{BoxFuture, FutureExt};
use serde_json::json;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{
    External,
    clock::{Clock, Hold},
    gateway::{Incoming, refusal},
    transcript::Transcript,
};
use crate::{
    api::Protocol,
    model::{Ask, Cache, Client, Completion, Entry, Fault, Meter, Permit, Relayed, Spend},
    team::{Ending, Trace, allowance::Halt},
};

/// In the words of both providers, which is how frameworks know to shorten their history.
const OVERFLOW: &str = "the prompt is too long: it exceeds the context window, the model's maximum context length";
const GAVE_UP: &str = "the agent gave up on a model call that was waiting for a limit or a retry; raise the timeout \
                       of its model client, or lower execution.parallelism";

pub struct Calls<'a> {
    team: &'a External,
    attempt: u32,
    trace: &'a dyn Trace,
    clock: &'a Clock,
    closed: CancellationToken,
    messages: u32,
    /// Calls left in the messages so far. It ends a loop whose history never grows.
    rounds_left: u64,
    tokens: u64,
    limit_met: Option<Ending>,
    /// Why the latest POST that could not be traced was refused.
    refused: Option<String>,
    answered: bool,
}

/// A call that the model has done with.
pub struct Ended<'a> {
    model: &'a str,
    agent: String,
    request: Relayed,
    respond: oneshot::Sender<Response>,
    hold: Hold<'a>,
    completion: Result<Completion, Fault>,
    /// The agent had stopped waiting before the request that was answered could be sent.
    came_too_late: bool,
}

impl<'a> Calls<'a> {
    pub fn new(team: &'a External, attempt: u32, trace: &'a dyn Trace, clock: &'a Clock) -> Self {
        let (limits, closed) = (&team.termination, CancellationToken::new());
        let rounds_left = u64::from(limits.max_messages) * (u64::from(limits.max_tool_rounds) + 1);
        Self {
            team,
            attempt,
            trace,
            clock,
            closed,
            messages: 1,
            rounds_left,
            tokens: 0,
            limit_met: None,
            refused: None,
            answered: false,
        }
    }

    /// Answers a request at once, or gives the call that will.
    pub fn admit(
        &mut self,
        Incoming { method, path, agent, body, respond }: Incoming,
        transcript: &mut Transcript,
    ) -> Result<Option<BoxFuture<'a, Ended<'a>>>, Halt> {
        let read = match (&method, path.strip_prefix("/v1").unwrap_or(&path)) {
            (&Method::POST, "/chat/completions") => self.read(Protocol::OpenAI, &body)?,
            (&Method::POST, "/messages") => self.read(Protocol::Anthropic, &body)?,
            (&Method::GET, "/models") => {
                let names = self.team.client.iter().map(|client| &client.model().name);
                let models = Vec::from_iter(names.map(|id| json!({"id": id, "object": "model", "type": "model"})));
                let _ = respond.send(Json(json!({"object": "list", "data": models})).into_response());
                return Ok(None);
            }
            _ => {
                let problem = format!(
                    "{method} {path:.200} cannot be traced, so it was not sent; use POST /v1/chat/completions or \
                     /v1/messages"
                );
                Err((StatusCode::NOT_FOUND, problem))
            }
        };
        let (client, request) = match read {
            Ok(read) => read,
            Err((status, problem)) => {
                transcript.complain("model", &problem)?;
                let _ = respond.send(refusal(status, "not_supported", &problem));
                if method == Method::POST {
                    self.refused = Some(problem);
                }
                return Ok(None);
            }
        };
        let agent = transcript.hear(&request.history, agent)?;
        let hold = self.clock.hold();
        self.count(&request.history, &hold).map_err(Halt::Ended)?;

        let (attempt, trace, closed) = (self.attempt, self.trace, self.closed.clone());
        let call = async move {
            let gate = Gate { trace, closed, respond: &respond, came_too_late: AtomicBool::new(false) };
            let completion = client.relay(&request, attempt, hold.left, &gate).await;
            let came_too_late = gate.came_too_late.into_inner();
            Ended { model: &client.model().name, agent, request, respond, hold, completion, came_too_late }
        };
        Ok(Some(call.boxed()))
    }

    /// A request that the team's model cannot take is a fault of the manifest, not an answer to score.
    fn read(&self, protocol: Protocol, body: &[u8]) -> Result<Read<'a>, Fault> {
        let advice = match &self.team.client {
            Some(client) if client.model().protocol == protocol => {
                let request = Relayed::read(protocol, body).map_err(|problem| (StatusCode::BAD_REQUEST, problem));
                return Ok(request.map(|request| (client, request)));
            }
            Some(_) => format!("spec.model speaks the other; use a server with protocol: {protocol:?}"),
            None => "the team has no model; set spec.model".into(),
        };
        Err(Fault::ModelUnavailable(format!("the agent called a model in {protocol:?}'s protocol, but {advice}")))
    }

    /// A request that does not follow tool results starts a message, as a built-in agent's turn does.
    fn count(&mut self, history: &[Entry], hold: &Hold) -> Result<(), Ending> {
        let limits = &self.team.termination;
        let this_turn = history
            .iter()
            .rev()
            .take_while(|entry| matches!(entry, Entry::ToolResult { .. } | Entry::Assistant { calls_tools: true }));
        let rounds = this_turn.filter(|entry| matches!(entry, Entry::Assistant { .. })).count();
        self.messages += u32::from(rounds == 0);
        if hold.left.is_zero() {
            Err(Ending::Timeout)
        } else if limits.max_total_tokens.is_some_and(|most| self.tokens >= most) {
            Err(Ending::TokenLimit)
        } else if self.messages > limits.max_messages {
            Err(Ending::MaxMessages)
        } else if rounds > limits.max_tool_rounds as usize || self.rounds_left == 0 {
            Err(Ending::MaxToolRounds)
        } else {
            self.rounds_left -= 1;
            Ok(())
        }
    }

    pub fn settle(&mut self, ended: Ended, transcript: &mut Transcript) -> Result<(), Halt> {
        let response = match ended.completion? {
            Completion::Answered { mut reply, took } => {
                ended.hold.charge(took);
                self.answered = true;
                self.tokens = self.tokens.saturating_add(reply.usage.total().unwrap_or(0));
                self.limit_met = reply.cut_off.then_some(Ending::TokenLimit);
                transcript.reply(&ended.agent, &mut reply, took);
                if ended.came_too_late && !self.closed.is_cancelled() {
                    return Err(Fault::Crash(GAVE_UP.into()).into());
                }
                let (media_type, body) = ended.request.response(&reply, ended.model);
                ([(CONTENT_TYPE, media_type)], body).into_response()
            }
            Completion::ContextOverflow => {
                self.limit_met = Some(Ending::ContextLimit);
                refusal(StatusCode::BAD_REQUEST, "context_length_exceeded", OVERFLOW)
            }
            Completion::OutOfTime => return Err(Halt::Ended(Ending::Timeout)),
        };
        // An agent is free to stop waiting.
        let _ = ended.respond.send(response);
        Ok(())
    }

    /// Sends no further request.
    pub fn close(&self) {
        self.closed.cancel();
    }

    /// The limit of the model that the latest call ran into. The agent is told, since it may have a way round.
    pub fn limit_met(&self) -> Option<Ending> {
        self.limit_met
    }

    /// An agent that asked for its model and never reached it may still reply, but that says nothing about it.
    pub fn check_reached(&self) -> Result<(), Fault> {
        match &self.refused {
            Some(problem) if !self.answered => Err(Fault::Crash(format!("no call reached the model: {problem}"))),
            _ => Ok(()),
        }
    }
}

type Read<'a> = Result<(&'a Client, Relayed), (StatusCode, String)>;

/// The run's meter, as one call sees it.
struct Gate<'a> {
    trace: &'a dyn Trace,
    closed: CancellationToken,
    respond: &'a oneshot::Sender<Response>,
    came_too_late: AtomicBool,
}

impl Meter for Gate<'_> {
    fn permit<'a>(&'a self, ask: Ask<'a>) -> BoxFuture<'a, Result<Permit<'a>, Fault>> {
        Box::pin(async move {
            let permit = self.closed.run_until_cancelled(self.trace.permit(ask)).await;
            self.came_too_late.store(self.respond.is_closed(), Relaxed);
            permit.ok_or(Fault::Stopped)?
        })
    }

    fn record(&self, spend: Spend) {
        self.trace.record(spend);
    }

    fn cache(&self) -> Option<&dyn Cache> {
        self.trace.cache()
    }
}
