//! One agent's turn: its model and its tools are called until it has something to say.

use std::time::Duration;

use super::{
    Assignment, Ending, Event, Team, Trace,
    allowance::{Allowance, Halt},
    handoff::Handoff,
    tool_use::ToolUse,
};
use crate::model::{Message, Reply, Request};

/// What the turns of one run share, even those that run at the same time.
pub struct Stage<'a> {
    pub team: &'a Team,
    pub assignment: &'a Assignment,
    pub trace: &'a dyn Trace,
    pub tools: ToolUse<'a>,
    /// Each agent's system prompt.
    pub systems: Vec<Option<String>>,
}

/// An agent's message to the team.
pub struct Turn<'a> {
    pub text: String,
    /// How many bytes at the start of `text` the model wrote. The rest came from tools.
    own: usize,
    pub handoff: Option<&'a Handoff>,
    /// A limit that the reply ran into.
    pub limit: Option<Ending>,
}

/// How the calls of a turn ended.
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub enum Said<'a> {
    /// No event stands for it yet.
    Reply(Reply, Duration),
    ThroughTools(Turn<'a>),
}

impl Turn<'_> {
    /// Only these can hold an answer or an approval.
    pub fn own_words(&self) -> &str {
        &self.text[..self.own]
    }
}

impl<'a> Stage<'a> {
    /// `view` is what the agent has seen, and gains what it does.
    pub async fn take_turn(
        &self,
        agent: usize,
        view: &mut Vec<Message>,
        allowance: &mut Allowance,
    ) -> Result<Turn<'a>, Halt> {
        if let Some(Message::Assistant(_)) = view.last() {
            // Servers take a request that ends with the model's own words as text to complete, or refuse it.
            view.push(Message::User("Continue.".into()));
        }
        let name = &self.team.agents[agent].role.name;
        match self.converse(agent, view, allowance).await? {
            Said::Reply(reply, took) => {
                self.trace.event(Event::message(name, &reply, took));
                let limit = (!reply.calls.is_empty()).then_some(Ending::MaxToolRounds);
                let limit = limit.or(reply.cut_off.then_some(Ending::TokenLimit));
                let turn = Turn { text: reply.text.clone(), own: reply.text.len(), handoff: None, limit };
                view.push(Message::Assistant(reply));
                Ok(turn)
            }
            Said::ThroughTools(turn) => {
                self.trace.event(Event::relayed(name, &turn.text));
                Ok(turn)
            }
        }
    }

    pub async fn converse(
        &self,
        agent: usize,
        view: &mut Vec<Message>,
        allowance: &mut Allowance,
    ) -> Result<Said<'a>, Halt> {
        let (role, client) = (&self.team.agents[agent].role, &self.team.agents[agent].client);
        let mut rounds_left = role.max_tool_rounds;
        loop {
            let request = Request {
                system: self.systems[agent].as_deref(),
                messages: view,
                tools: if rounds_left > 0 { self.tools.definitions(agent) } else { &[] },
                attempt: self.assignment.attempt,
            };
            let (mut reply, took) = allowance.call(client, request, self.trace).await?;
            if reply.calls.is_empty() || rounds_left == 0 {
                return Ok(Said::Reply(reply, took));
            }
            rounds_left -= 1;

            self.tools.announce(agent, &mut reply, took);
            let (results, took) = self.tools.call_all(agent, &reply.calls).await?;
            allowance.use_time(took);
            let turn = match reply.calls.iter().find_map(|call| role.handoff(&call.name)) {
                Some(handoff) => Some(self.hand_over(agent, handoff, &reply, &results)),
                None if rounds_left == 0 && role.raw_tool_output => {
                    let text = texts(&results).collect::<Vec<_>>().join("\n");
                    Some(Turn { text, own: 0, handoff: None, limit: None })
                }
                None => None,
            };
            view.push(Message::Assistant(reply));
            view.extend(results);
            if let Some(turn) = turn {
                return Ok(Said::ThroughTools(turn));
            }
        }
    }

    /// The agent cannot report on tools that it called beside the handoff, so their results go along.
    fn hand_over(&self, agent: usize, handoff: &'a Handoff, reply: &Reply, results: &[Message]) -> Turn<'a> {
        let role = &self.team.agents[agent].role;
        let words = reply.text.trim();
        let mut text = if words.is_empty() { String::new() } else { format!("{words}\n") };
        for (call, result) in reply.calls.iter().zip(texts(results)).filter(|it| role.handoff(&it.0.name).is_none()) {
            text += &format!("{:.64}({:.1000}) gave: {result}\n", call.name, call.arguments);
        }
        text += &handoff.message;
        Turn { text, own: words.len(), handoff: Some(handoff), limit: None }
    }
}

fn texts(results: &[Message]) -> impl Iterator<Item = &str> {
    results.iter().filter_map(|message| match message {
        Message::ToolResult { text, .. } => Some(text.as_str()),
        _ => None,
    })
}
