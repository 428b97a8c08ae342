//! One run: who speaks, and when to stop.

use std::iter::once;

use futures::future::join_all;

use super::{
    Answer, Conclusion, Ending, Event, Order,
    allowance::{Allowance, Halt},
    answer,
    conversation::Conversation,
    evaluator::{self, Evaluator},
    graph::Graph,
    turn::{Said, Stage, Turn},
};
use crate::{
    api::EvaluatorMode,
    model::{Fault, Image},
};

pub struct Run<'a> {
    stage: Stage<'a>,
    conversation: Conversation,
    allowance: Allowance,
    /// How many more messages the run may have.
    room: usize,
    answer: Answer,
    turns: u32,
}

impl<'a> Run<'a> {
    pub fn new(stage: Stage<'a>, task: &str, images: Vec<Image>) -> Self {
        let team = stage.team;
        stage.trace.event(Event::task(task, &(team.prompt_note.clone() + &stage.tools.note())));
        let keeps_history = matches!(team.order, Order::Selector(_)) || !team.evaluators.is_empty();
        Self {
            stage,
            conversation: Conversation::new(task, images, &team.speakers, keeps_history),
            allowance: Allowance::new(&team.termination),
            room: team.termination.max_messages as usize - 1,
            answer: Answer::default(),
            turns: 0,
        }
    }

    pub async fn conclude(mut self) -> Result<Conclusion, Fault> {
        let outcome = match &self.stage.team.order {
            Order::Graph(graph) => self.walk(graph).await,
            _ => self.take_turns().await,
        };
        let ending = match outcome {
            Ok(ending) | Err(Halt::Ended(ending)) => ending,
            Err(Halt::Failed(fault)) => return Err(fault),
        };
        self.stage.trace.event(Event::final_answer(&self.answer.text));
        Ok(Conclusion { ending, answer: self.answer, turns: self.turns })
    }

    /// One agent speaks at a time.
    async fn take_turns(&mut self) -> Result<Ending, Halt> {
        let team = self.stage.team;
        let ends_on_an_answer = team.termination.finish_on_answer && team.termination.approve_text.is_none();
        let (mut previous, mut next) = (None, team.speakers[0]);
        while self.room > 0 {
            if let Order::Selector(selector) = &team.order {
                next = selector.pick(&self.stage, &mut self.allowance, previous, self.conversation.history()).await?;
            }
            let (speaker, turn) = self.round(&[next]).await?.remove(0);
            previous = Some(speaker);
            next = match (&team.order, turn.handoff) {
                (Order::RoundRobin, _) => *team.speakers.iter().find(|&&it| it > speaker).unwrap_or(&team.speakers[0]),
                (_, Some(handoff)) => handoff.target.ok_or(Halt::Ended(Ending::Handoff))?,
                (_, None) => speaker,
            };
            let mid_round = matches!(team.order, Order::RoundRobin) && next != team.speakers[0];
            if ends_on_an_answer && (team.speakers.len() == 1 || (self.answer.format_valid && !mid_round)) {
                return Ok(Ending::Finished);
            }
        }
        Ok(Ending::MaxMessages)
    }

    async fn walk(&mut self, graph: &Graph) -> Result<Ending, Halt> {
        let (mut ready, mut walk) = graph.start();
        while ready.len() <= self.room {
            for (speaker, turn) in self.round(&ready).await? {
                walk.follow(speaker, &turn.text);
            }
            ready = walk.next_round().map_err(Halt::Ended)?;
        }
        self.round(&ready[..self.room]).await?;
        Ok(Ending::MaxMessages)
    }

    /// Lets `speakers` speak at the same time. Their messages are taken in the order of the agents, whoever is first.
    async fn round(&mut self, speakers: &[usize]) -> Result<Vec<(usize, Turn<'a>)>, Halt> {
        let (mut turns, mut ending) = (Vec::new(), None);
        for (speaker, outcome) in self.speak(speakers).await? {
            let reviewed = match outcome {
                Ok(turn) => self.hear(speaker, turn).await,
                Err(limit) => Err(Halt::Ended(limit)),
            };
            match reviewed {
                Ok(turn) => {
                    ending = ending.or(self.ending_after(speaker, &turn));
                    turns.push((speaker, turn));
                }
                Err(Halt::Ended(limit)) => ending = ending.or(Some(limit)),
                Err(failed) => return Err(failed),
            }
        }
        ending.map_or(Ok(turns), |ending| Err(Halt::Ended(ending)))
    }

    /// A branch that fails does not cancel the others, whose requests would be billed but not counted.
    async fn speak(&mut self, speakers: &[usize]) -> Result<Vec<(usize, Result<Turn<'a>, Ending>)>, Fault> {
        self.room -= speakers.len();
        let (stage, start) = (&self.stage, self.allowance);
        let branches = self.conversation.views_of(speakers).map(|(speaker, view)| async move {
            let mut left = start;
            (speaker, stage.take_turn(speaker, view, &mut left).await, left)
        });
        let branches = join_all(branches).await;
        self.allowance.charge(start, branches.iter().map(|(.., left)| *left));
        let outcomes = branches.into_iter().map(|(speaker, outcome, _)| match outcome {
            Ok(turn) => Ok((speaker, Ok(turn))),
            Err(Halt::Ended(limit)) => Ok((speaker, Err(limit))),
            Err(Halt::Failed(fault)) => Err(fault),
        });
        outcomes.collect()
    }

    /// Tells the team of a message and has it evaluated. Gives the message that stands after any revisions.
    async fn hear(&mut self, speaker: usize, mut turn: Turn<'a>) -> Result<Turn<'a>, Halt> {
        let team = self.stage.team;
        let name = &team.agents[speaker].role.name;
        let mut revision = 0;
        loop {
            self.note(speaker, &turn);
            let says_nothing = turn.handoff.is_some() && turn.own_words().is_empty();
            let mut objections = Vec::new();
            for evaluator in team.evaluators.iter().filter(|it| it.subjects.contains(&speaker) && !says_nothing) {
                let objection = Box::pin(self.evaluate(evaluator, name, revision)).await?;
                objections.extend(objection.map(|review| (evaluator.agent, review)));
            }
            if objections.is_empty() || turn.limit.is_some() {
                return Ok(turn);
            }
            if self.room <= objections.len() {
                return Err(Halt::Ended(Ending::MaxMessages));
            }
            self.room -= objections.len();
            for (gate, review) in objections {
                self.conversation.share(gate, &team.agents[gate].role.name, &evaluator::send_back(&review, name));
            }
            turn = self.speak(&[speaker]).await?.remove(0).1.map_err(Halt::Ended)?;
            revision += 1;
        }
    }

    fn note(&mut self, speaker: usize, turn: &Turn) {
        let team = self.stage.team;
        let role = &team.agents[speaker].role;
        self.turns += 1;
        self.conversation.share(speaker, &role.name, &turn.text);
        match (turn.own_words(), turn.handoff) {
            _ if !role.answers => {}
            ("", Some(_)) => {}
            ("", None) => answer::update_unmarked(&mut self.answer, &turn.text),
            (words, _) => {
                answer::update(&mut self.answer, words, &team.marker, team.termination.approve_text.as_deref())
            }
        }
    }

    /// Gives the review if it sends the reply back. An evaluator has limits of its own, so that it always has its
    /// say, and only what a gate uses is taken from the run's.
    async fn evaluate(&mut self, evaluator: &Evaluator, subject: &str, revision: u32) -> Result<Option<String>, Fault> {
        let team = self.stage.team;
        let name = &team.agents[evaluator.agent].role.name;
        let mut view = self.conversation.opening(evaluator::question(self.conversation.history(), subject));
        let start = Allowance::new(&team.termination);
        let mut left = start;
        let said = self.stage.converse(evaluator.agent, &mut view, &mut left).await;
        if evaluator.mode == EvaluatorMode::Gate {
            self.allowance.charge(start, once(left));
        }
        let event = Event::evaluation(name);
        let (mut event, review) = match said {
            Ok(Said::Reply(reply, took)) => (event.with_reply(&reply, took), reply.text),
            Ok(Said::ThroughTools(turn)) => (event.with_content(&turn.text), turn.text),
            Err(Halt::Ended(limit)) => (event.with_content(&format!("No score: {limit}.")), String::new()),
            Err(Halt::Failed(fault)) => return Err(fault),
        };
        let opinion = evaluator.judge(&review, subject, revision);
        event.eval_meta = Some(opinion.meta);
        self.stage.trace.event(event);
        Ok(opinion.sends_back.then_some(review))
    }

    fn ending_after(&self, speaker: usize, turn: &Turn) -> Option<Ending> {
        let team = self.stage.team;
        let role = &team.agents[speaker].role;
        match &team.termination.approve_text {
            _ if turn.limit == Some(Ending::MaxToolRounds) => turn.limit,
            Some(word) if role.approves && answer::approves(turn.own_words(), word) => Some(Ending::Approve),
            _ => turn.limit.or(role.has_last_word.then_some(Ending::Finished)),
        }
    }
}
