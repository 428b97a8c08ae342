//! The `Sql` scorer: the answer's query must give the same result as the gold's, on the task's database.

use std::{collections::HashMap, sync::LazyLock, time::Duration};

use bytes::Bytes;
use regex::Regex;

use super::{Failure, Ungradable, gold, reply};
use crate::dataset::{
    Attachment, Files, Task,
    sqlite::{self, Cell, Limits, QueryError, Rows},
};

/// Preflight may run in the operator, which must not hold more. A worker finds what is wrong with a larger one.
const LARGEST_EXAMINED: u64 = 32 << 20;

static START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*(?i:select\b|with\s+(?:recursive\s+)?\S+(?:\s*\(.*\))?\s+as\b)|\bSELECT\b")
        .expect("it is valid")
});
/// Quoted text and comments come first, so that nothing is found in them.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?is)'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?\*/|[();]|\border\s+by\b|\n\s*\n"#)
        .expect("it is valid")
});
/// How an explanation opens, and no clause of a query does.
static PROSE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*[*#\s]*(?:This|That|The|It|I|We|Here|Note|Explanation)[\s:*']").expect("it is valid")
});

pub fn gold(task: &Task) -> Result<(&str, &Attachment), Ungradable> {
    Ok((gold::text(&task.gold)?, task.database.as_ref().ok_or(Ungradable::NoDatabase)?))
}

/// Compiles the gold against its database, without running it.
pub async fn examine(task: &Task, files: &dyn Files, timeout: Duration) -> Result<(), Failure> {
    let (gold, database) = gold(task)?;
    if database.size <= LARGEST_EXAMINED {
        let database = files.get(database).await.map_err(Failure::Failed)?;
        run_gold(database, &format!("EXPLAIN {gold}"), Limits { timeout, max_rows: 0 }).await?;
    }
    Ok(())
}

pub async fn expected(task: &Task, files: &dyn Files, timeout: Duration) -> Result<(Bytes, Rows), Failure> {
    let (gold, database) = gold(task)?;
    let database = files.get(database).await.map_err(Failure::Failed)?;
    let rows = run_gold(database.clone(), gold, Limits { timeout, max_rows: usize::MAX }).await?;
    if rows.truncated {
        return Err(Ungradable::Not("a query whose result fits in 64 MiB").into());
    }
    Ok((database, rows))
}

pub async fn passes(task: &Task, answer: &str, files: &dyn Files, timeout: Duration) -> Result<bool, Failure> {
    let (database, expected) = expected(task, files, timeout).await?;
    match sqlite::query(database, &query_in(answer), Limits { timeout, max_rows: expected.rows.len() }).await {
        Ok(given) => Ok(!given.truncated && same(&expected, &given, is_ordered(gold(task)?.0))),
        Err(error @ QueryError::Database(_)) => Err(Failure::Failed(error.to_string())),
        Err(QueryError::Refused(_) | QueryError::TimedOut(_) | QueryError::OutOfMemory) => Ok(false),
    }
}

async fn run_gold(database: Bytes, gold: &str, limits: Limits) -> Result<Rows, Failure> {
    sqlite::query(database, gold, limits).await.map_err(|error| match error {
        QueryError::Database(_) => Ungradable::BadDatabase.into(),
        QueryError::Refused(_) => Ungradable::Not("a query that its database can run").into(),
        QueryError::TimedOut(_) => Failure::Failed(format!("the gold failed: {error}; raise scoring.timeout")),
        QueryError::OutOfMemory => Failure::Failed(format!("the gold failed: {error}")),
    })
}

/// The last block that holds a query, less the prose before and after it.
fn query_in(answer: &str) -> String {
    let blocks = reply::code(answer, &["sql", "sqlite"]);
    let Some((before, query)) = blocks.iter().rev().find_map(|block| Some(block.split_at(start(block)?))) else {
        return answer.into();
    };
    // The SELECT of a subquery, or of a second statement, is not where the answer starts.
    if before.contains(';') || before.trim_end().ends_with('(') {
        return format!("{before}{query}");
    }
    let query = if before.ends_with('`') { query.split('`').next().unwrap_or(query) } else { query };
    let ends_paragraph = |end: usize| query[end..].split('\n').take(2).all(|line| line.trim().is_empty());
    let end = TOKEN.find_iter(query).find(|token| match token.as_str() {
        ";" => true,
        other => other.starts_with('\n') && PROSE.is_match(&query[token.end()..]),
    });
    let end = end.filter(|token| token.as_str() != ";" || ends_paragraph(token.end()));
    query[..end.map_or(query.len(), |token| token.end())].into()
}

fn start(block: &str) -> Option<usize> {
    let in_comment =
        |at: usize| block[..at].rsplit('\n').next().is_some_and(|line| line.trim_start().starts_with("--"));
    START.find_iter(block).map(|found| found.start()).find(|&at| !in_comment(at))
}

/// An ORDER BY in a subquery or a window says nothing about the order of the result.
fn is_ordered(query: &str) -> bool {
    let mut depth = 0;
    TOKEN.find_iter(query).any(|token| {
        depth += i32::from(token.as_str() == "(") - i32::from(token.as_str() == ")");
        depth == 0 && token.as_str().starts_with(['o', 'O'])
    })
}

/// Whether the two hold the same rows as often, with the columns in any order.
fn same(expected: &Rows, given: &Rows, ordered: bool) -> bool {
    let mut ids = HashMap::new();
    let mut columns = |table: &Rows| -> Vec<Vec<usize>> {
        let mut id = |cell: &Cell| {
            let next = ids.len();
            *ids.entry(key(cell)).or_insert(next)
        };
        (0..table.columns.len()).map(|column| table.rows.iter().map(|row| id(&row[column])).collect()).collect()
    };
    // Rows can only pair up within a group. If order counts, each is in a group of its own.
    let groups: Vec<_> = (0..expected.rows.len()).map(|row| if ordered { row } else { 0 }).collect();
    (expected.columns.len(), expected.rows.len()) == (given.columns.len(), given.rows.len())
        && pair_columns(&columns(expected), &columns(given).iter().collect::<Vec<_>>(), [&groups, &groups])
}

/// Gives each expected column one of `given`, splitting the groups of rows by the values of each pair.
fn pair_columns(expected: &[Vec<usize>], given: &[&Vec<usize>], groups: [&[usize]; 2]) -> bool {
    let Some((column, rest)) = expected.split_first() else { return true };
    (0..given.len()).filter(|&index| !given[..index].contains(&given[index])).any(|index| {
        let mut split = HashMap::<_, (usize, [usize; 2])>::new();
        let [left, right] = [(0, column), (1, given[index])].map(|(side, column)| {
            let regroup = |pair| {
                let next = split.len();
                let (group, sizes) = split.entry(pair).or_insert((next, [0, 0]));
                sizes[side] += 1;
                *group
            };
            groups[side].iter().zip(column).map(regroup).collect::<Vec<_>>()
        });
        split.values().all(|(_, [left, right])| left == right)
            && pair_columns(rest, &[&given[..index], &given[index + 1..]].concat(), [&left, &right])
    })
}

/// 2 is 2.0, and sums that differ only by the order of their terms are equal.
fn key(cell: &Cell) -> String {
    match cell {
        Cell::Integer(number) => number.to_string(),
        Cell::Real(number) if number.fract() == 0.0 => format!("{:.0}", number + 0.0),
        Cell::Real(number) => format!("{number:.11e}").parse().unwrap_or(*number).to_string(),
        other => format!("{other:?}"),
    }
}
