//! One run: who speaks, what each agent has seen, and when to stop.

use std::{collections::HashSet, ops::ControlFlow, time::Duration};

use futures::future::join_all;
use tokio::time::Instant;

use super::{Answer, Assignment, Conclusion, Ending, Event, Team, Trace, agent::Role, answer};
use crate::{
    api::Topology,
    model::{Completion, Fault, Message, Reply, Request, ToolCall},
};

/// The longest id that OpenAI takes back.
const MAX_CALL_ID_BYTES: usize = 40;
/// An error may quote the arguments, and stays in every later request.
const MAX_TOOL_ERROR_BYTES: usize = 1_000;

pub struct Run<'a> {
    team: &'a Team,
    assignment: &'a Assignment,
    trace: &'a dyn Trace,
    /// What each agent has seen. Its reasoning and tool calls are its own.
    views: Vec<Vec<Message>>,
    call_ids: HashSet<String>,
    /// Only answered requests and tools use it up.
    time_left: Duration,
    answer: Answer,
    turns: u32,
}

impl<'a> Run<'a> {
    pub fn new(team: &'a Team, assignment: &'a Assignment, time_left: Duration, trace: &'a dyn Trace) -> Self {
        let views = team.agents.iter().map(|_| vec![Message::User(assignment.question.clone())]).collect();
        Self {
            team,
            assignment,
            trace,
            views,
            call_ids: HashSet::new(),
            time_left,
            answer: Answer::default(),
            turns: 0,
        }
    }

    pub async fn conclude(mut self) -> Result<Conclusion, Fault> {
        self.trace.event(Event::task(&self.assignment.question, &self.team.prompt_note));
        let ending = loop {
            let speaker = self.next_speaker();
            let reply = match self.take_turn(speaker).await? {
                ControlFlow::Continue(reply) => reply,
                ControlFlow::Break(ending) => break ending,
            };
            self.turns += 1;
            let role = &self.team.agents[speaker].role;
            if role.answers {
                let approve_text = self.team.termination.approve_text.as_deref();
                answer::update(&mut self.answer, &reply.text, &self.team.marker, approve_text);
            }
            if let Some(ending) = self.ending_after(role, &reply) {
                break ending;
            }
            self.share(speaker, reply);
        };
        self.trace.event(Event::final_answer(&self.answer.text));
        Ok(Conclusion { ending, answer: self.answer, turns: self.turns })
    }

    fn next_speaker(&self) -> usize {
        match self.team.topology {
            Topology::RoundRobin => self.turns as usize % self.team.agents.len(),
        }
    }

    /// Whether a team that waits for no approval is done.
    fn finished(&self) -> bool {
        match self.team.topology {
            Topology::RoundRobin => {
                self.team.agents.len() == 1 || (self.answer.format_valid && self.next_speaker() == 0)
            }
        }
    }

    fn ending_after(&self, role: &Role, reply: &Reply) -> Option<Ending> {
        let termination = &self.team.termination;
        match &termination.approve_text {
            _ if !reply.calls.is_empty() => Some(Ending::MaxToolRounds),
            Some(word) if role.approves && answer::approves(&reply.text, word) => Some(Ending::Approve),
            _ if reply.cut_off => Some(Ending::TokenLimit),
            None if self.finished() => Some(Ending::Finished),
            _ if self.turns + 1 >= termination.max_messages => Some(Ending::MaxMessages),
            _ => None,
        }
    }

    /// Calls the speaker's model, and the tools that it asks for, until it has a message for the team.
    async fn take_turn(&mut self, speaker: usize) -> Result<ControlFlow<Ending, Reply>, Fault> {
        let agent = &self.team.agents[speaker];
        let role = &agent.role;
        if let Some(Message::Assistant(_)) = self.views[speaker].last() {
            // Servers take a request that ends with the model's own words as text to complete, or refuse it.
            self.views[speaker].push(Message::User("Continue.".into()));
        }
        let mut rounds_left = self.team.termination.max_tool_rounds;
        while !self.time_left.is_zero() {
            let request = Request {
                system: role.system.as_deref(),
                messages: &self.views[speaker],
                tools: if rounds_left > 0 { &role.definitions } else { &[] },
                attempt: self.assignment.attempt,
            };
            let (reply, took) = match agent.client.complete(request, self.time_left, self.trace).await? {
                Completion::Answered { reply, took } => (reply, took),
                Completion::ContextOverflow => return Ok(ControlFlow::Break(Ending::ContextLimit)),
                Completion::OutOfTime => break,
            };
            self.time_left = self.time_left.saturating_sub(took);
            if reply.calls.is_empty() || rounds_left == 0 {
                self.trace.event(Event::message(&role.name, &reply, took));
                return Ok(ControlFlow::Continue(reply));
            }
            rounds_left -= 1;
            self.use_tools(speaker, reply, took).await;
        }
        Ok(ControlFlow::Break(Ending::Timeout))
    }

    async fn use_tools(&mut self, speaker: usize, mut reply: Reply, took: Duration) {
        let role = &self.team.agents[speaker].role;
        reply.calls.iter_mut().for_each(|call| self.make_unique(&mut call.id));
        for (index, call) in reply.calls.iter().enumerate() {
            let event = Event::tool_call(&role.name, call);
            self.trace.event(if index == 0 { event.with_reply(&reply, took) } else { event });
        }
        let started = Instant::now();
        let results = join_all(reply.calls.iter().map(|call| call_tool(role, call, self.trace))).await;
        self.time_left = self.time_left.saturating_sub(started.elapsed());
        self.views[speaker].push(Message::Assistant(reply));
        self.views[speaker].extend(results);
    }

    /// Providers send empty and repeated ids, and refuse them in a history. Nine alphanumerics suit them all.
    fn make_unique(&mut self, id: &mut String) {
        let mut serial = self.call_ids.len();
        while id.is_empty() || id.len() > MAX_CALL_ID_BYTES || !self.call_ids.insert(id.clone()) {
            serial += 1;
            *id = format!("call{serial:05}");
        }
    }

    /// Many chat templates need user and assistant to alternate, and ignore a message's `name`. So what
    /// others say joins one user message, with the speaker in the text.
    fn share(&mut self, speaker: usize, reply: Reply) {
        let name = &self.team.agents[speaker].role.name;
        for (_, view) in self.views.iter_mut().enumerate().filter(|(listener, _)| *listener != speaker) {
            match view.last_mut() {
                Some(Message::User(heard)) => heard.extend(["\n\n", name, ": ", &reply.text]),
                _ => view.push(Message::User(format!("{name}: {}", reply.text))),
            }
        }
        self.views[speaker].push(Message::Assistant(reply));
    }
}

async fn call_tool(role: &Role, call: &ToolCall, trace: &dyn Trace) -> Message {
    let started = Instant::now();
    let mut outcome = match role.tools.iter().find(|tool| tool.name() == call.name) {
        Some(tool) => tool.call(&call.arguments).await,
        None => {
            let known: Vec<_> = role.tools.iter().map(|tool| tool.name()).collect();
            Err(format!("there is no tool \"{:.64}\"; your tools are {known:?}", call.name))
        }
    };
    if let Err(error) = &mut outcome {
        error.truncate(error.floor_char_boundary(MAX_TOOL_ERROR_BYTES));
    }
    trace.event(Event::tool_outcome(&role.name, call, &outcome, started.elapsed()));
    Message::ToolResult { call_id: call.id.clone(), text: outcome.unwrap_or_else(|error| format!("Error: {error}")) }
}
