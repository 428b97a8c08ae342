//! A campaign's whole grid, as `report` and `run` print it.

use super::output::{Cell, Page, Table};
use crate::{
    report::distinct,
    store::{Grid, GridCell},
};

pub fn page(grid: &Grid) -> Page {
    let finished = grid.cells.iter().filter(|cell| cell.is_finished()).count();
    let round = grid.round.map(|round| format!(" in the round of {round}")).unwrap_or_default();
    let mut page = Page::default();
    page.heading(format!("{}: {finished} of {} cells have finished{round}", grid.campaign, grid.cells.len()));
    for selection in distinct(grid.cells.iter().map(|cell| &cell.place.selection)) {
        let cells: Vec<_> = grid.cells.iter().filter(|cell| cell.place.selection == *selection).collect();
        let of = selection.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
        page.text(format!("pass@1{of}, with its 95% interval")).table(teams_by_models(&cells));
    }
    let list = list(&grid.cells);
    page.table(list.clone()).csv(list);
    let at_least = if grid.cells.iter().any(|cell| cell.tokens_incomplete) { "at least " } else { "" };
    let cost = grid.spent.usd.map(|usd| format!(", {}", Cell::usd(usd).shown())).unwrap_or_default();
    page.text(format!("Spent: {at_least}{} tokens{cost}, with any cells that an edit replaced", grid.spent.tokens));
    page
}

fn teams_by_models(cells: &[&GridCell]) -> Table {
    let models = distinct(cells.iter().map(|cell| &cell.place.model));
    let rows = distinct(cells.iter().map(|cell| &cell.place.team)).into_iter().map(|team| {
        let at =
            |model: &Option<String>| cells.iter().find(|cell| cell.place.team == *team && cell.place.model == *model);
        let rates = models.iter().map(|model| Cell::from(at(model).map(|cell| rate(cell))));
        [team.into()].into_iter().chain(rates).collect::<Vec<_>>()
    });
    let names = models.iter().map(|model| model.as_deref().unwrap_or("own model"));
    Table::new(&["team"].into_iter().chain(names).collect::<Vec<_>>(), rows)
}

fn rate(cell: &GridCell) -> String {
    let crashed = if cell.crashed > 0 { format!(", {} crashed", cell.crashed) } else { String::new() };
    match cell.standing() {
        Ok((rate, interval)) => format!("{rate:.3} ({:.2}-{:.2}{crashed})", interval.low, interval.high),
        Err(why) => why.into(),
    }
}

fn list(cells: &[GridCell]) -> Table {
    let header = [
        "team",
        "model",
        "selection",
        "total",
        "completed",
        "crashed",
        "pass@1",
        "low",
        "high",
        "verdict",
        "tokens",
        "cost",
        "batch",
    ];
    let row = |cell: &GridCell| {
        [
            Cell::from(&cell.place.team),
            cell.place.model.as_ref().into(),
            cell.place.selection.as_ref().into(),
            cell.total.into(),
            cell.completed.into(),
            cell.crashed.into(),
            Cell::rate(cell.pass_at_1),
            Cell::rate(cell.interval.map(|interval| interval.low)),
            Cell::rate(cell.interval.map(|interval| interval.high)),
            cell.verdict.map(|verdict| verdict.to_string()).into(),
            cell.tokens.into(),
            Cell::usd(cell.cost_usd),
            (&cell.batch_id).into(),
        ]
    };
    Table::new(&header, cells.iter().map(row))
}
