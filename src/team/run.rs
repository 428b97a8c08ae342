//! One run: who speaks, what each agent has seen, and when to stop.

use std::{ops::ControlFlow, time::Duration};

use tokio::time::Instant;

use super::{
    Answer, Assignment, Conclusion, Ending, Event, Team, Trace, agent::Role, answer, attachments::Attached,
    tool_use::ToolUse,
};
use crate::{
    api::Topology,
    model::{Completion, Fault, Message, Reply, Request},
};

pub struct Run<'a> {
    team: &'a Team,
    assignment: &'a Assignment,
    trace: &'a dyn Trace,
    /// What each agent has seen. Its reasoning and tool calls are its own.
    views: Vec<Vec<Message>>,
    tools: ToolUse<'a>,
    /// Only answered requests and tools use it up.
    time_left: Duration,
    answer: Answer,
    turns: u32,
}

impl<'a> Run<'a> {
    pub fn new(
        team: &'a Team,
        assignment: &'a Assignment,
        attached: Attached,
        tools: ToolUse<'a>,
        time_left: Duration,
        trace: &'a dyn Trace,
    ) -> Self {
        let task = assignment.question.clone() + &attached.note;
        trace.event(Event::task(&task, &team.prompt_note));
        let images = || attached.images.iter().cloned().map(Message::Image);
        let views =
            team.agents.iter().map(|_| [Message::User(task.clone())].into_iter().chain(images()).collect()).collect();
        Self { team, assignment, trace, views, tools, time_left, answer: Answer::default(), turns: 0 }
    }

    pub async fn conclude(mut self) -> Result<Conclusion, Fault> {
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
                tools: if rounds_left > 0 { self.tools.definitions(speaker) } else { &[] },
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
            self.use_tools(speaker, reply, took).await?;
        }
        Ok(ControlFlow::Break(Ending::Timeout))
    }

    async fn use_tools(&mut self, speaker: usize, mut reply: Reply, took: Duration) -> Result<(), Fault> {
        self.tools.announce(speaker, &mut reply, took);
        let started = Instant::now();
        let results = self.tools.call_all(speaker, &reply.calls).await?;
        self.time_left = self.time_left.saturating_sub(started.elapsed());
        self.views[speaker].push(Message::Assistant(reply));
        self.views[speaker].extend(results);
        Ok(())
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
