//! What each agent has seen of a run.

use crate::model::{Image, Message, Reply};

pub struct Conversation {
    /// One for each agent that takes turns. Its reasoning and tool calls are its own.
    views: Vec<(usize, Vec<Message>)>,
    /// Every message as `name: text`, kept only if a selector or an evaluator will read it.
    history: Option<String>,
    images: Vec<Image>,
}

impl Conversation {
    pub fn new(task: &str, images: Vec<Image>, speakers: &[usize], keeps_history: bool) -> Self {
        let empty = Self { views: Vec::new(), history: keeps_history.then(|| format!("user: {task}")), images };
        Self { views: speakers.iter().map(|&agent| (agent, empty.opening(task.to_owned()))).collect(), ..empty }
    }

    /// A first message, with the task's images.
    pub fn opening(&self, text: String) -> Vec<Message> {
        [Message::User(text)].into_iter().chain(self.images.iter().cloned().map(Message::Image)).collect()
    }

    pub fn views_of<'a>(&'a mut self, agents: &'a [usize]) -> impl Iterator<Item = (usize, &'a mut Vec<Message>)> {
        self.views.iter_mut().filter(|(agent, _)| agents.contains(agent)).map(|(agent, view)| (*agent, view))
    }

    pub fn history(&self) -> &str {
        self.history.as_deref().unwrap_or_default()
    }

    /// Many chat templates need user and assistant to alternate, and ignore a message's `name`. So what
    /// others say joins one user message, with the speaker in the text.
    pub fn share(&mut self, speaker: usize, name: &str, text: &str) {
        let addition = ["\n\n", name, ": ", text];
        if let Some(history) = &mut self.history {
            history.extend(addition);
        }
        for (_, view) in self.views.iter_mut().filter(|(listener, _)| *listener != speaker) {
            match view.iter_mut().rfind(|message| !matches!(message, Message::Image(_))) {
                Some(Message::User(heard)) => {
                    heard.extend(addition);
                    continue;
                }
                // Its turn ended on tool results, which some servers let only the assistant follow.
                Some(Message::ToolResult { .. }) => view.push(Message::Assistant(Reply::default())),
                _ => {}
            }
            view.push(Message::User(addition[1..].concat()));
        }
    }
}
