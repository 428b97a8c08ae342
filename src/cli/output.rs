//! What commands print. A command says what it found as a value and as a `Page`; the format is this module's business.
//!
//! In every format, text from a model or a file stays text.

mod cell;
pub mod csv;
mod markdown;

use std::io::{self, ErrorKind, Write};

use anyhow::Result;
use serde::Serialize;

pub use self::cell::Cell;
use super::terminal;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Markdown,
}

#[derive(clap::Args)]
pub struct Output {
    /// json has everything; csv has the main table
    #[arg(short = 'o', long = "output", value_enum, default_value_t, global = true)]
    pub format: Format,
}

impl Output {
    pub fn print<T: Serialize>(&self, value: &T, page: impl FnOnce(&T) -> Page) -> Result<()> {
        print(&match self.format {
            Format::Json => terminal::json(&serde_json::to_string_pretty(value)?) + "\n",
            Format::Table => page(value).render(Block::plain),
            Format::Markdown => page(value).render(markdown::block),
            Format::Csv => csv::table(&page(value).main)?,
        })
    }
}

/// Writes to standard output. A reader that has left, as `head` does, is no fault.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// Writes a line to standard error, if that is open.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", terminal::lines(text));
}

#[derive(Clone, Default)]
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    /// Column names are in lower case, as CSV has them.
    pub fn new<Row: Into<Vec<Cell>>>(header: &[&str], rows: impl IntoIterator<Item = Row>) -> Self {
        Self {
            header: header.iter().map(|name| name.to_string()).collect(),
            rows: rows.into_iter().map(Into::into).collect(),
        }
    }
}

#[derive(Default)]
pub struct Page {
    blocks: Vec<Block>,
    /// What CSV shows.
    main: Table,
}

enum Block {
    Heading(String),
    Text(String),
    /// Keeps its lines.
    Verbatim(String),
    Facts(Vec<(String, String)>),
    Table(Table),
}

impl Page {
    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Heading(text.into()))
    }

    pub fn text(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Text(text.into()))
    }

    pub fn verbatim(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Verbatim(text.into()))
    }

    /// Named values; one that is `None` is left out.
    pub fn facts<'a>(&mut self, facts: impl IntoIterator<Item = (&'a str, Option<String>)>) -> &mut Self {
        self.push(Block::Facts(facts.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()))
    }

    /// The first table is the main one, unless `csv` gives another. One with no rows is not shown.
    pub fn table(&mut self, table: Table) -> &mut Self {
        if self.main.header.is_empty() {
            self.main = table.clone();
        }
        if table.rows.is_empty() { self } else { self.push(Block::Table(table)) }
    }

    /// What CSV shows, where that is not the first table.
    pub fn csv(&mut self, table: Table) -> &mut Self {
        self.main = table;
        self
    }

    fn push(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }

    fn render(&self, block: fn(&Block) -> String) -> String {
        self.blocks.iter().map(|each| block(each) + "\n").collect::<Vec<_>>().join("\n")
    }
}

impl From<Table> for Page {
    fn from(table: Table) -> Self {
        let mut page = Self::default();
        page.table(table);
        page
    }
}

impl Block {
    fn plain(&self) -> String {
        match self {
            Self::Heading(text) | Self::Text(text) => terminal::line(text),
            // Indented, so that it cannot pass for the command's own words.
            Self::Verbatim(text) => {
                let lines: Vec<_> = text.lines().map(|line| format!("    {}", terminal::lines(line))).collect();
                lines.join("\n")
            }
            Self::Facts(facts) => {
                terminal::columns(facts.iter().map(|(name, value)| vec![name.clone(), value.clone()]))
            }
            Self::Table(Table { header, rows }) => {
                let header = header.iter().map(|name| name.to_uppercase().replace('_', "-")).collect();
                let rows = rows.iter().map(|row| row.iter().map(Cell::shown).collect());
                terminal::columns([header].into_iter().chain(rows))
            }
        }
    }
}
