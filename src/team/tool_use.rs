//! The tools of one run: what each agent is offered, and how the calls in a reply are made and recorded.

use std::{
    collections::{BTreeSet, HashSet},
    iter::once,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use futures::future::try_join_all;

use super::{Assignment, Event, Trace, agent::Agent, handoff::Handoff};
use crate::{
    model::{Fault, Message, Reply, ToolCall, ToolDefinition},
    tools::{Called, Context, Materials, Offer, Output, Toolbox},
};

/// The longest id that OpenAI takes back.
const MAX_CALL_ID_BYTES: usize = 40;

/// Agents that speak at the same time may share it. Dropping it ends what the tools started.
pub struct ToolUse<'a> {
    trace: &'a dyn Trace,
    context: Context,
    kits: Vec<Kit<'a>>,
    call_ids: Mutex<HashSet<String>>,
}

/// What one agent may call.
struct Kit<'a> {
    agent: &'a str,
    offers: Vec<Offer<'a>>,
    handoffs: &'a [Handoff],
    definitions: Vec<ToolDefinition>,
}

impl<'a> ToolUse<'a> {
    /// Later calls name an agent by its place in `agents`.
    pub async fn open(
        toolbox: &'a Toolbox,
        agents: &'a [Agent],
        assignment: &Assignment,
        trace: &'a dyn Trace,
    ) -> Result<Self, Fault> {
        let context = Context::new(Materials {
            attachments: assignment.attachments.clone(),
            database: assignment.database.clone(),
            documents: assignment.documents.clone(),
            corpus: assignment.corpus.clone(),
            files: assignment.files.clone(),
        });
        let mut kits = Vec::new();
        for Agent { role, .. } in agents {
            let offers = toolbox.offers(&role.tools, &context).await.map_err(Fault::ToolUnavailable)?;
            kits.push(Kit {
                agent: &role.name,
                handoffs: &role.handoffs,
                definitions: offers
                    .iter()
                    .map(|offer| offer.definition.clone())
                    .chain(role.handoffs.iter().map(|handoff| handoff.tool.clone()))
                    .collect(),
                offers,
            });
        }
        Ok(Self { trace, context, kits, call_ids: Mutex::default() })
    }

    /// Shows in the trace which tools MCP servers gave. Empty if there are none.
    pub fn note(&self) -> String {
        self.kits.iter().flat_map(|kit| Offer::notes(&kit.offers)).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn definitions(&self, agent: usize) -> &[ToolDefinition] {
        &self.kits[agent].definitions
    }

    /// Gives each call of a reply an id of its own and an event. The first event stands for the model call.
    pub fn announce(&self, agent: usize, reply: &mut Reply, took: Duration) {
        let mut taken = self.call_ids.lock().unwrap_or_else(PoisonError::into_inner);
        reply.calls.iter_mut().for_each(|call| make_unique(&mut taken, &mut call.id));
        for (index, call) in reply.calls.iter().enumerate() {
            let event = Event::tool_call(self.kits[agent].agent, call);
            self.trace.event(if index == 0 { event.with_reply(reply, took) } else { event });
        }
    }

    /// Makes the calls concurrently. Their results, and the events of those, are in the order of the calls.
    /// A result is followed by its images. The time is that of the slowest call, less waits for a busy server.
    pub async fn call_all(&self, agent: usize, calls: &[ToolCall]) -> Result<(Vec<Message>, Duration), Fault> {
        let outcomes = try_join_all(calls.iter().map(|call| self.call(agent, call))).await?;
        let slowest = outcomes.iter().map(|(_, took)| *took).max().unwrap_or_default();
        let mut messages = Vec::new();
        for (call, (outcome, took)) in calls.iter().zip(outcomes) {
            messages.extend(self.record(agent, call, outcome, took));
        }
        Ok((messages, slowest))
    }

    /// Writes a call's outcome to the trace, and gives it as messages for the model.
    fn record(&self, agent: usize, call: &ToolCall, outcome: Result<Output, String>, took: Duration) -> Vec<Message> {
        let (outcome, images, cut_from) = match outcome {
            Ok(Output { text, images, cut_from }) => (Ok(text), images, cut_from),
            Err(error) => (Err(error), Vec::new(), None),
        };
        self.trace.event(Event::tool_outcome(self.kits[agent].agent, call, &outcome, took).cut_from(cut_from));
        let text = outcome.unwrap_or_else(|error| format!("Error: {error}"));
        once(Message::ToolResult { call_id: call.id.clone(), text })
            .chain(images.into_iter().map(Message::Image))
            .collect()
    }

    async fn call(&self, agent: usize, call: &ToolCall) -> Result<(Result<Output, String>, Duration), Fault> {
        let kit = &self.kits[agent];
        let outcome = match kit.offers.iter().find(|offer| offer.definition.name == call.name) {
            Some(offer) => {
                let Called { outcome, took, sign } =
                    offer.call(&call.arguments, &self.context).await.map_err(Fault::ToolUnavailable)?;
                if let Some(sign) = sign {
                    self.trace.sign(sign);
                }
                return Ok((outcome, took));
            }
            None if let Some(handoff) = kit.handoffs.iter().find(|it| it.tool.name == call.name) => {
                Ok(handoff.message.clone().into())
            }
            None => {
                let known: Vec<_> = kit.definitions.iter().map(|tool| &tool.name).collect();
                Err(format!("there is no tool \"{:.64}\"; your tools are {known:?}", call.name))
            }
        };
        Ok((outcome, Duration::ZERO))
    }
}

/// Providers send empty and repeated ids, and refuse them in a history. Nine alphanumerics suit them all.
pub fn make_unique(taken: &mut HashSet<String>, id: &mut String) {
    let mut serial = taken.len();
    while id.is_empty() || id.len() > MAX_CALL_ID_BYTES || !taken.insert(id.clone()) {
        serial += 1;
        *id = format!("call{serial:05}");
    }
}
