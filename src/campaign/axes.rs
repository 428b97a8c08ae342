//! The places of a matrix, and what is wrong with one that its schema cannot say.

use std::collections::HashSet;

use crate::{
    api::{CellPattern, EvalCampaignSpec, MatrixModel, Selection},
    store::Place,
};

/// Each cell is an object that holds the whole template.
const MOST_CELLS: usize = 1000;

/// A place, with what it lays over the template.
pub struct Crossing<'a> {
    pub place: Place,
    pub model: Option<&'a MatrixModel>,
    pub selection: Option<&'a Selection>,
}

/// Team by team, so that cells which run together spread over the models.
pub fn crossings(spec: &EvalCampaignSpec) -> Result<Vec<Crossing<'_>>, String> {
    check(spec)?;
    let matrix = &spec.matrix;
    let mut found = Vec::new();
    for selection in or_none(&matrix.selections) {
        for team in &matrix.teams {
            for model in or_none(&matrix.models) {
                let place = Place {
                    team: team.clone(),
                    model: model.and_then(alias).cloned(),
                    selection: selection.map(|selection| selection.name.clone()),
                };
                if !matrix.exclude.iter().any(|pattern| moved_to(pattern, &place) == place) {
                    found.push(Crossing { place, model, selection });
                }
                if found.len() > MOST_CELLS {
                    return Err(format!(
                        "the matrix has more than {MOST_CELLS} cells; split it into several campaigns"
                    ));
                }
            }
        }
    }
    if found.is_empty() {
        return Err("matrix.exclude leaves no cell; remove an entry".into());
    }
    Ok(found)
}

/// `place`, with each axis that the pattern sets changed to that.
pub fn moved_to(pattern: &CellPattern, place: &Place) -> Place {
    Place {
        team: pattern.team.as_ref().unwrap_or(&place.team).clone(),
        model: pattern.model.as_ref().or(place.model.as_ref()).cloned(),
        selection: pattern.selection.as_ref().or(place.selection.as_ref()).cloned(),
    }
}

fn or_none<T>(axis: &[T]) -> impl Iterator<Item = Option<&T>> {
    axis.iter().map(Some).chain(axis.is_empty().then_some(None))
}

fn alias(entry: &MatrixModel) -> Option<&String> {
    entry.alias.as_ref().or(entry.model.name.as_ref())
}

fn check(spec: &EvalCampaignSpec) -> Result<(), String> {
    let matrix = &spec.matrix;
    if let Some(index) = matrix.models.iter().position(|entry| alias(entry).is_none()) {
        return Err(format!("matrix.models[{index}] has nothing to be called by; give it a name or an alias"));
    }
    let axes: [(_, Vec<_>, _); 3] = [
        ("teams", matrix.teams.iter().collect(), "remove one"),
        ("models", matrix.models.iter().filter_map(alias).collect(), "give each an alias of its own"),
        ("selections", matrix.selections.iter().map(|selection| &selection.name).collect(), "rename one"),
    ];
    for (axis, names, way_out) in &axes {
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(**name)) {
            return Err(format!("matrix.{axis} has {name:?} twice; {way_out}"));
        }
    }

    let excluded = matrix.exclude.iter().enumerate().map(|(index, it)| (format!("matrix.exclude[{index}]"), it));
    let baseline = spec.baseline.iter().flat_map(|baseline| &baseline.cell).map(|it| ("baseline.cell".into(), it));
    for (field, pattern) in excluded.chain(baseline) {
        if *pattern == CellPattern::default() {
            return Err(format!("{field} is empty; name a team, a model or a selection"));
        }
        for (name, (axis, names, _)) in [&pattern.team, &pattern.model, &pattern.selection].into_iter().zip(&axes) {
            if let Some(name) = name.as_ref().filter(|name| !names.contains(name)) {
                return Err(format!("{field} names {name:?}, which is not in matrix.{axis} (found: {names:?})"));
            }
        }
    }
    if spec.baseline.is_some() && spec.template.0.gate.baseline.is_some() {
        return Err("baseline and template.gate.baseline are both set; remove one".into());
    }
    Ok(())
}
