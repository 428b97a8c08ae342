//! The texts that a team is given: where they come from, and what they are for one task.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::ConfigMap;

use super::{Assignment, InvalidTeam, agent::may_answer, evaluator, selector, template::Template};
use crate::api::{Agent, ConfigMapKey, EvalTeamSpec, Topology};

/// Why a team's prompts cannot be read.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unresolved {
    /// It may yet be applied.
    #[error("{field}: there is no ConfigMap {name}; create it, or mend the name")]
    NoConfigMap { field: String, name: String },
    #[error(transparent)]
    Invalid(#[from] InvalidTeam),
}

/// A text that may come from a ConfigMap.
struct Slot<'a> {
    field: String,
    text: &'a mut Option<String>,
    source: &'a mut Option<ConfigMapKey>,
}

fn slots(spec: &mut EvalTeamSpec) -> Vec<Slot<'_>> {
    let slot = |field, text, source| Slot { field, text, source };
    let mut slots = vec![slot("spec.preamble".into(), &mut spec.preamble, &mut spec.preamble_config_map_ref)];
    for (index, agent) in spec.agents.iter_mut().enumerate() {
        slots.push(slot(format!("spec.agents[{index}].prompt"), &mut agent.prompt, &mut agent.prompt_config_map_ref));
    }
    if let Some(selector) = &mut spec.selector {
        slots.push(slot("spec.selector.prompt".into(), &mut selector.prompt, &mut selector.prompt_config_map_ref));
    }
    slots
}

/// The names of the ConfigMaps that [`resolve`] needs.
pub fn config_maps(spec: &EvalTeamSpec) -> BTreeSet<String> {
    slots(&mut spec.clone()).into_iter().filter_map(|slot| Some(slot.source.take()?.name)).collect()
}

/// The team with the text of each ConfigMap in place of the reference. This is the team that is hashed and run.
pub fn resolve<'a>(
    spec: &EvalTeamSpec,
    find: impl Fn(&str) -> Option<&'a ConfigMap>,
) -> Result<EvalTeamSpec, Unresolved> {
    let mut resolved = spec.clone();
    for Slot { field, text, source } in slots(&mut resolved) {
        let Some(ConfigMapKey { name, key }) = source.take() else { continue };
        if text.is_some() {
            return Err(InvalidTeam(format!("{field} and {field}ConfigMapRef are both set; remove one")).into());
        }
        let field = format!("{field}ConfigMapRef");
        let Some(map) = find(&name) else { return Err(Unresolved::NoConfigMap { field, name }) };
        let found = map.data.as_ref().and_then(|data| data.get(&key)).ok_or_else(|| {
            let keys: Vec<_> = map.data.iter().flatten().map(|(key, _)| key).take(20).collect();
            InvalidTeam(format!("{field}: ConfigMap {name} has no text under {key:?} (found: {keys:?}); mend the key"))
        })?;
        *text = Some(found.clone());
    }
    Ok(resolved)
}

/// A team's templates, compiled.
pub struct Prompts {
    task: Option<Named>,
    preamble: Option<Named>,
    agents: Vec<(Option<Named>, Option<String>)>,
    selector: Option<Named>,
}

/// What a team is given for one task.
pub struct Rendered {
    /// The first message.
    pub task: String,
    /// Each agent's system prompt, as it is sent.
    pub systems: Vec<Option<String>>,
}

struct Named {
    field: String,
    template: Template,
}

impl Prompts {
    pub fn new(spec: &EvalTeamSpec) -> Result<Self, InvalidTeam> {
        let mut agents = Vec::new();
        for (index, agent) in spec.agents.iter().enumerate() {
            let prompt = Named::new(format!("spec.agents[{index}].prompt"), agent.prompt.as_deref(), &[])?;
            agents.push((prompt, added_sentence(spec, agent)));
        }
        // An external agent counts as one, whose prompt is its own.
        agents.extend(spec.external.iter().map(|_| (None, None)));
        let selector = (spec.topology == Topology::Selector).then(|| selector::prompt(spec));
        Ok(Self {
            task: Named::new("spec.taskTemplate".into(), spec.task_template.as_deref(), &[])?,
            preamble: Named::new("spec.preamble".into(), spec.preamble.as_deref(), &[])?,
            agents,
            selector: Named::new("spec.selector.prompt".into(), selector, &selector::FIELDS)?,
        })
    }

    pub fn render(&self, task: &Assignment) -> Result<Rendered, InvalidTeam> {
        let fill = |named: &Option<Named>| named.as_ref().map(|named| named.render(task, &[])).transpose();
        let preamble = fill(&self.preamble)?;
        let mut systems = Vec::with_capacity(self.agents.len());
        for (prompt, added) in &self.agents {
            systems.push(paragraphs([preamble.as_deref(), fill(prompt)?.as_deref(), added.as_deref()]));
        }
        Ok(Rendered { task: fill(&self.task)?.unwrap_or_else(|| task.question.clone()), systems })
    }

    /// Whether some task could fail [`Self::check`].
    pub fn depend_on_the_task(&self) -> bool {
        let all = [&self.task, &self.preamble, &self.selector].into_iter().chain(self.agents.iter().map(|it| &it.0));
        all.flatten().any(|named| matches!(named.template, Template::Compiled(_)))
    }

    /// Refuses a task that lacks what a template uses.
    pub fn check(&self, task: &Assignment) -> Result<(), InvalidTeam> {
        self.render(task).and_then(|_| self.for_selector(task, selector::FIELDS)).map(drop)
    }

    /// `values` are in the order of [`selector::FIELDS`].
    pub(super) fn for_selector(&self, task: &Assignment, values: [&str; 3]) -> Result<String, InvalidTeam> {
        let fields: Vec<_> = selector::FIELDS.into_iter().zip(values).collect();
        self.selector.as_ref().map_or(Ok(String::new()), |prompt| prompt.render(task, &fields))
    }
}

impl Named {
    fn new(field: String, source: Option<&str>, extra: &[&str]) -> Result<Option<Self>, InvalidTeam> {
        let template = source.map(|source| Template::new(source, extra)).transpose();
        let template = template.map_err(|problem| InvalidTeam(format!("{field}: {problem}")))?;
        Ok(template.map(|template| Self { field, template }))
    }

    fn render(&self, task: &Assignment, extra: &[(&str, &str)]) -> Result<String, InvalidTeam> {
        self.template.render(task, extra).map_err(|problem| {
            let labels: Vec<_> = task.labels.keys().take(20).collect();
            InvalidTeam(format!(
                "{} cannot be filled in for task {:?}, whose labels are {labels:?}: {problem}; mend it, or give a \
                 field that some tasks lack a default, as in {{{{ family | default(\"\") }}}}",
                self.field, task.id
            ))
        })
    }
}

/// An agent's system prompt before a task is filled in.
pub fn system_source(spec: &EvalTeamSpec, agent: &Agent) -> Option<String> {
    paragraphs([spec.preamble.as_deref(), agent.prompt.as_deref(), added_sentence(spec, agent).as_deref()])
}

/// Shows in the trace what was added to the prompts. Empty if nothing was.
pub fn note(spec: &EvalTeamSpec) -> String {
    let told = |sentence: String| {
        let agents = spec.agents.iter().filter(|agent| added_sentence(spec, agent).as_ref() == Some(&sentence));
        let names: Vec<_> = agents.map(|agent| &*agent.name).collect();
        (!names.is_empty()).then(|| format!("\n\n[Added to the prompt of {}] {sentence}", names.join(", ")))
    };
    [answer_sentence(spec), evaluator::SENTENCE.into()].into_iter().filter_map(told).collect()
}

fn added_sentence(spec: &EvalTeamSpec, agent: &Agent) -> Option<String> {
    let knows = |marker| spec.preamble.iter().chain(&agent.prompt).any(|text| text.contains(marker));
    match agent.evaluator {
        Some(_) => (!knows(evaluator::MARKER)).then(|| evaluator::SENTENCE.into()),
        None => (may_answer(spec, agent) && !knows(&spec.answer.marker)).then(|| answer_sentence(spec)),
    }
}

pub(super) fn answer_sentence(spec: &EvalTeamSpec) -> String {
    format!("When you have the answer, end your reply with \"{}\" followed by the answer alone.", spec.answer.marker)
}

fn paragraphs(texts: [Option<&str>; 3]) -> Option<String> {
    let texts: Vec<_> = texts.into_iter().flatten().filter(|text| !text.trim().is_empty()).collect();
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}
