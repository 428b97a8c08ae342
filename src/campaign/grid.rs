//! The EvalBatch of each cell. Its name comes from its conditions alone, so a cell that has not changed finds its
//! stored results whatever became of its object.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use kube::ResourceExt;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Timetable,
    axes::{self, Crossing},
};
use crate::{
    api::{
        Block, BlockReason, Budget, CellPattern, Dataset, EvalBatch, EvalBatchSpec, EvalCampaign, EvalTeamSpec, Model,
        ModelOverride, canonical,
    },
    batch,
    store::Place,
    team,
};

pub const CELL_LABEL: &str = "evalyard.dev/cell";
const CAMPAIGN_LABEL: &str = "evalyard.dev/campaign";

/// What a label's value may hold, and so the length of a cell's name.
const NAME_LENGTH: usize = 63;
const PROFILE_LENGTH: usize = 253;

/// What the grid depends on besides the campaign itself.
#[derive(Default)]
pub struct Inputs {
    /// By name, with their prompts resolved.
    pub teams: BTreeMap<String, EvalTeamSpec>,
    /// The version of the tasks, where it can be known before a batch has loaded them.
    pub tasks: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Cell {
    pub place: Place,
    pub batch: EvalBatch,
    /// The most cells of its model that may run at once.
    pub model_limit: Option<u32>,
}

/// The template as a batch of `team`, through which to look up the [`Inputs`].
pub fn template_batch(campaign: &EvalCampaign, team: &str) -> EvalBatch {
    let spec = EvalBatchSpec { team: team.into(), ..campaign.spec.template.0.clone() };
    let mut batch = EvalBatch::new(&campaign.name_any(), spec);
    batch.metadata.namespace = campaign.namespace();
    batch
}

/// The cells of a round, in the order in which they run.
pub fn cells(campaign: &EvalCampaign, inputs: &Inputs, round: Option<Timestamp>) -> Result<Vec<Cell>, Block> {
    let invalid = |problem| BlockReason::CampaignInvalid.because(problem);
    Timetable::of(campaign)?;
    let crossings = axes::crossings(&campaign.spec).map_err(invalid)?;

    // Hashes that many cells share, and that take long for a large inline dataset.
    let (mut team_hashes, mut measures) = (HashMap::new(), HashMap::new());
    let mut cells = Vec::with_capacity(crossings.len());
    for Crossing { place, model, selection } in crossings {
        let refuse = |problem: String| BlockReason::TeamInvalid.because(format!("cell {place}: {problem}"));
        let named = inputs.teams.get(&place.team).ok_or_else(|| refuse("there is no such team".into()))?;
        let mut batch = template_batch(campaign, &place.team);
        let spec = &mut batch.spec;
        if let Some(selection) = selection {
            spec.select = overlaid(json!(spec.select), canonical::form(&selection.select));
        }
        if let Some(entry) = model {
            spec.model = Some(combined(&named.model.clone().unwrap_or_default(), spec.model.as_ref(), &entry.model));
        }
        let team = batch::effective_team(spec, named);
        team::validate(&team).map_err(|problem| refuse(problem.to_string()))?;

        batch::check_prices(campaign.spec.budget, &team)
            .map_err(|block| invalid(format!("cell {place}: {}", block.message)))?;

        let pin = team_hashes.entry(place.team.clone()).or_insert_with(|| canonical::hash(&team::conditions(named)));
        let measure = measures.entry(place.selection.clone()).or_insert_with(|| measure(spec, inputs));
        let conditions = json!([team::conditions(&team), measure, inputs.tasks]);
        let name = name(&campaign.name_any(), &place, round, &conditions);
        (spec.team_hash, spec.batch_id) = (Some(pin.clone()), Some(name.clone()));
        spec.history.profile = Some(profile(campaign, &place));
        batch.metadata.name = Some(name);
        batch.metadata.labels = Some(BTreeMap::from([
            (CAMPAIGN_LABEL.into(), slug(&campaign.name_any(), NAME_LENGTH)),
            (CELL_LABEL.into(), canonical::hash(&json!(place))),
        ]));
        batch.annotations_mut().insert(Budget::SHARED_ANNOTATION.into(), budget_name(campaign, round));
        let model_limit = model.and_then(|entry| entry.max_active_batches);
        cells.push(Cell { place, batch, model_limit: model_limit.or(campaign.spec.max_active_batches_per_model) });
    }
    if let Some(pattern) = campaign.spec.baseline.as_ref().and_then(|baseline| baseline.cell.as_ref()) {
        compare_with(pattern, &mut cells).map_err(invalid)?;
    }
    Ok(cells)
}

/// A hash of the tasks and the scoring. Where the tasks are kept counts only if nothing else stands for them.
fn measure(spec: &EvalBatchSpec, inputs: &Inputs) -> String {
    let mut dataset = Dataset { token_secret_ref: None, ..spec.dataset.clone() };
    if inputs.tasks.is_some() {
        let Dataset { name, format, fields, corpus, .. } = dataset;
        dataset = Dataset { name, format, fields, corpus, ..Dataset::default() };
    }
    batch::declared(&EvalBatchSpec { team: String::new(), model: None, dataset, ..spec.clone() })
}

/// Each round spends from a budget of its own. With none set it still counts, so that one can be set later.
pub fn budget_name(campaign: &EvalCampaign, round: Option<Timestamp>) -> String {
    format!("campaign/{}{}", campaign.name_any(), round.map(|round| format!("/{round}")).unwrap_or_default())
}

/// The baselines run first, since the others wait for them.
fn compare_with(pattern: &CellPattern, cells: &mut [Cell]) -> Result<(), String> {
    let ids: HashMap<_, _> = cells.iter().map(|cell| (cell.place.clone(), cell.batch.batch_id())).collect();
    for Cell { place, batch, .. } in cells.iter_mut() {
        let other = axes::moved_to(pattern, place);
        let id = ids.get(&other).ok_or_else(|| {
            format!("the baseline of the cell {place} is {other}, which matrix.exclude leaves out; mend one of them")
        })?;
        batch.spec.gate.baseline = (other != *place).then(|| id.clone());
    }
    cells.sort_by_key(|cell| cell.batch.spec.gate.baseline.is_some());
    Ok(())
}

/// One override that does what these two do in turn. What `upper` would not inherit from `lower`, such as a key for
/// another address, is left out.
fn combined(team: &Model, lower: Option<&ModelOverride>, upper: &ModelOverride) -> ModelOverride {
    let Some(lower) = lower else { return upper.clone() };
    let (resulting, mut inherited) = (json!(team.with(lower).with(upper)), json!(lower));
    if let Value::Object(fields) = &mut inherited {
        fields.retain(|name, value| resulting[name] == *value);
    }
    overlaid(inherited, json!(upper))
}

/// A `T` with the fields of `upper`, and those of `lower` that it lacks.
fn overlaid<T: Serialize + DeserializeOwned>(lower: Value, upper: Value) -> T {
    let fields =
        [lower, upper].into_iter().filter_map(|value| if let Value::Object(it) = value { Some(it) } else { None });
    serde_json::from_value(fields.flatten().collect()).expect("each field comes from a value of the same type")
}

fn name(campaign: &str, place: &Place, round: Option<Timestamp>, conditions: &Value) -> String {
    let hash = canonical::hash(&json!([campaign, place, round, conditions]));
    let time = round.map(|round| round.strftime("-%y%m%d%H%M").to_string()).unwrap_or_default();
    let suffix = format!("{time}-{}", &hash[..10]);
    slug(&format!("{campaign}/{place}"), NAME_LENGTH - suffix.len()) + &suffix
}

/// It depends on no condition, so a streak goes on across edits.
fn profile(campaign: &EvalCampaign, place: &Place) -> String {
    let prefix = campaign.spec.template.0.history.profile.clone().unwrap_or_else(|| campaign.name_any());
    let profile = format!("{prefix}/{place}");
    if profile.len() <= PROFILE_LENGTH {
        return profile;
    }
    let hash = canonical::hash(&json!(profile));
    format!("{}{hash}", &profile[..profile.floor_char_boundary(PROFILE_LENGTH - hash.len())])
}

/// The letters and digits of `text`, as far as they fit, in a form that suits a name and a label.
fn slug(text: &str, length: usize) -> String {
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug = words.join("-").to_ascii_lowercase();
    slug[..slug.len().min(length)].trim_end_matches('-').into()
}
