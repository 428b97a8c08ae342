//! Agents speak in rounds, in the order that edges give.

use std::collections::BTreeMap;

use super::Ending;
use crate::api::{self, EvalTeamSpec, Join};

pub struct Graph {
    start: Vec<usize>,
    edges: Vec<Edge>,
    /// Each is an agent and edges into it that together make it ready. They are in the order of the agents.
    joins: Vec<(usize, Vec<usize>)>,
}

struct Edge {
    from: usize,
    when: Option<String>,
    unless: Option<String>,
}

/// How far one run has come.
pub struct Walk<'a> {
    graph: &'a Graph,
    taken: Vec<bool>,
    at_a_sink: bool,
}

impl Graph {
    /// Edges that name no agent are passed over; validation refuses them.
    pub fn new(spec: &EvalTeamSpec) -> Self {
        let api::Graph { start, edges: declared } = &spec.graph.clone().unwrap_or_default();
        let place = |name: &String| spec.agents.iter().position(|agent| agent.name == *name);
        let (mut edges, mut joins) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for edge in declared {
            let Some((from, to)) = place(&edge.from).zip(place(&edge.to)) else { continue };
            let alone = (edge.join == Join::Any).then_some(edges.len());
            joins.entry((to, alone, &edge.group)).or_default().push(edges.len());
            edges.push(Edge { from, when: edge.when.clone(), unless: edge.unless.clone() });
        }
        let starts = |name: &String| match start.as_slice() {
            [] => declared.iter().all(|edge| edge.to != *name),
            start => start.contains(name),
        };
        let mut start: Vec<_> = spec.speakers().filter(|(_, agent)| starts(&agent.name)).map(|(at, _)| at).collect();
        if start.is_empty() {
            start.extend(spec.speakers().next().map(|(first, _)| first));
        }
        Self { start, edges, joins: joins.into_iter().map(|((to, ..), edges)| (to, edges)).collect() }
    }

    /// The first round, and the walk that gives the others.
    pub fn start(&self) -> (Vec<usize>, Walk<'_>) {
        (self.start.clone(), Walk { graph: self, taken: vec![false; self.edges.len()], at_a_sink: false })
    }

    /// The agents that would speak if every condition held.
    pub fn reachable(&self) -> Vec<usize> {
        let mut reached = self.start.clone();
        while let Some((agent, _)) = self.joins.iter().find(|(agent, edges)| {
            !reached.contains(agent) && edges.iter().all(|&edge| reached.contains(&self.edges[edge].from))
        }) {
            reached.push(*agent);
        }
        reached
    }
}

impl Walk<'_> {
    /// Takes the edges that a message of this round opens.
    pub fn follow(&mut self, speaker: usize, message: &str) {
        let mut is_sink = true;
        for (edge, taken) in self.graph.edges.iter().zip(&mut self.taken).filter(|(edge, _)| edge.from == speaker) {
            let said = |text: &String| message.contains(text.as_str());
            *taken |= edge.when.iter().all(said) && !edge.unless.iter().any(said);
            is_sink = false;
        }
        self.at_a_sink |= is_sink;
    }

    /// Ends the round. Gives the agents of the next, or how the graph ended.
    pub fn next_round(&mut self) -> Result<Vec<usize>, Ending> {
        let mut ready = Vec::new();
        for (agent, edges) in &self.graph.joins {
            if edges.iter().all(|&edge| self.taken[edge]) {
                edges.iter().for_each(|&edge| self.taken[edge] = false);
                ready.push(*agent);
            }
        }
        ready.dedup();
        match (ready.is_empty(), std::mem::take(&mut self.at_a_sink)) {
            (false, _) => Ok(ready),
            (true, true) => Err(Ending::Finished),
            (true, false) => Err(Ending::NoEdgeMatched),
        }
    }
}
