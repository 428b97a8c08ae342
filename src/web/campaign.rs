//! A campaign's grid as a heat map, and its cost against its pass rate.

use anyhow::Context;
use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    Shared,
    charts::{self, Point},
    layout::{Page, Section, Served},
    links::{self, Links, url},
    widgets::{self, count},
};
use crate::{
    report::{distinct, figures::usd},
    store::{Grid, GridCell},
};

const NAMES_PER_PAGE: usize = 30;
/// With more points, their names would cover each other.
const MOST_LABELLED: usize = 12;

#[derive(Deserialize)]
pub struct Params {
    name: Option<String>,
    page: Option<usize>,
}

pub async fn page(State(viewer): Shared, Query(params): Query<Params>) -> Served {
    let names = viewer.store.campaign_names(&viewer.namespace).await?;
    let (shown, pager) =
        widgets::paged(&names, NAMES_PER_PAGE, params.page, |page| url("/campaigns", &[("page", page)]));
    let Some(name) = params.name.as_ref().or(shown.first()) else {
        let content =
            widgets::empty("No campaigns yet", "An EvalCampaign runs a grid of teams and models on the same tasks.");
        return viewer.show(Page { section: Section::Campaigns, title: "Campaigns".into(), live: true, content });
    };
    let grid = viewer.store.grid(&viewer.namespace, name).await?;
    let grid = grid.with_context(|| format!("there is no campaign {name:?} in the namespace {}", viewer.namespace))?;
    let content = html! {
        @if names.len() > 1 {
            div.chips {
                @for each in shown { (widgets::chip(each, &url("/campaigns", &[("name", each)]), each == name)) }
            }
            (pager)
        }
        (render(&grid, Links::Served))
    };
    viewer.show(Page { section: Section::Campaigns, title: name.clone(), live: true, content })
}

pub fn render(grid: &Grid, links: Links) -> Markup {
    let at_least = if grid.cells.iter().any(|cell| cell.tokens_incomplete) { "≥ " } else { "" };
    html! {
        div.heading {
            div {
                h1 { (grid.campaign) }
                p.byline {
                    span {
                        (grid.cells.iter().filter(|cell| cell.is_finished()).count()) " of " (grid.cells.len())
                        " cells have finished"
                    }
                    @if let Some(round) = grid.round { span { "round of " (widgets::time(round)) } }
                    span { (at_least) (count(grid.spent.tokens)) " tokens" }
                    @if let Some(cost) = grid.spent.usd { span { (at_least) (usd(cost)) } }
                }
            }
        }
        @for selection in distinct(grid.cells.iter().map(|cell| &cell.place.selection)) {
            @let cells: Vec<_> = grid.cells.iter().filter(|cell| cell.place.selection == *selection).collect();
            h2 { "pass@1" @if let Some(selection) = selection { " on " (selection) } }
            (heat_map(&cells, links))
            (cost_against_rate(&cells, links))
        }
    }
}

fn heat_map(cells: &[&GridCell], links: Links) -> Markup {
    let models = distinct(cells.iter().map(|cell| &cell.place.model));
    let at = |team: &str, model: &Option<String>| {
        cells.iter().find(|cell| cell.place.team == team && cell.place.model == *model)
    };
    html! {
        div.card.scroll {
            table.heat {
                thead { tr { th {} @for model in &models { th { (model.as_deref().unwrap_or("own model")) } } } }
                tbody {
                    @for (index, team) in distinct(cells.iter().map(|cell| &cell.place.team)).into_iter().enumerate() {
                        tr {
                            th { span.agent.(widgets::colour(index)) { (team) } }
                            @for model in &models {
                                td { @if let Some(cell) = at(team, model) { (patch(cell, links)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn patch(cell: &GridCell, links: Links) -> Markup {
    let heat = cell.standing().map_or("cold".into(), |(rate, _)| format!("heat-{:.0}", rate * 10.0));
    html! {
        a.patch.(heat) href=[links.page(links::batch(&cell.batch_id)).filter(|_| cell.total > 0)] data-stop {
            @match cell.standing() {
                Ok((rate, range)) => {
                    b { (format!("{rate:.3}")) } span { (format!("{:.2}–{:.2}", range.low, range.high)) }
                }
                Err(why) => { span { (why) } }
            }
            span { (coverage(cell)) }
            @if let Some(verdict) = cell.verdict { (widgets::verdict(verdict, None)) }
        }
    }
}

fn coverage(cell: &GridCell) -> String {
    match cell.total {
        0 => "not started".into(),
        total => format!("{} of {} completed, {} crashed", count(cell.completed), count(total), count(cell.crashed)),
    }
}

fn cost_against_rate(cells: &[&GridCell], links: Links) -> Markup {
    let teams = distinct(cells.iter().map(|cell| &cell.place.team));
    let rated: Vec<_> = cells.iter().filter_map(|cell| Some((*cell, cell.standing().ok()?))).collect();
    // A model without a price must not look free.
    let is_priced = rated.iter().all(|(cell, _)| cell.cost_usd.is_some());
    let spent = |cell: &GridCell| cell.cost_usd.filter(|_| is_priced).unwrap_or(cell.tokens as f64);
    let show = |amount: f64| if is_priced { usd(amount) } else { count(amount as u64) };
    let reach = rated.iter().map(|(cell, _)| spent(cell)).fold(f64::MIN_POSITIVE, f64::max) * 1.1;
    let points = rated.iter().map(|(cell, (rate, interval))| Point {
        x: spent(cell) / reach,
        rate: *rate,
        interval: Some(*interval),
        class: widgets::colour(teams.iter().position(|team| **team == cell.place.team).unwrap_or_default()),
        title: format!(
            "{}: pass@1 {rate:.3} for {}{}; {}",
            cell.place,
            if cell.tokens_incomplete { "at least " } else { "" },
            show(spent(cell)),
            coverage(cell)
        ),
        label: cell.place.model.clone().filter(|_| rated.len() <= MOST_LABELLED),
        href: links.page(links::batch(&cell.batch_id)),
    });
    let title =
        if is_priced { "pass@1 against cost" } else { "pass@1 against tokens, since not every model has a price" };
    html! {
        @if !rated.is_empty() {
            section.card.padded {
                div.heading {
                    h3 { (title) }
                    div.legend {
                        @for (index, team) in teams.iter().enumerate() {
                            span.agent.(widgets::colour(index)) { (team) }
                        }
                    }
                }
                (charts::plot(
                    title, &points.collect::<Vec<_>>(), &[0.0, 0.3, 0.6, 0.9].map(|x| (x, show(x * reach))), false
                ))
            }
        }
    }
}
