//! What commands print. A command says what it found as a value and as a `Page`; the format is this module's business.
//!
//! In every format, text from a model or a file stays text.

mod cell;
pub mod csv;
mod markdown;

use std::io::{self, BufWriter, ErrorKind, Stdout, Write};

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
            Format::Table => page(value).plain(),
            Format::Markdown => page(value).render(markdown::block),
            Format::Csv => csv::table(&page(value).main)?,
        })
    }

    /// Prints one of many values at once. JSON has one a line.
    pub fn append(&self, stream: &mut Stream, value: &impl Serialize, fill: impl FnOnce(&mut Page)) -> Result<()> {
        let mut page = Page::default();
        fill(&mut page);
        stream.line(&match self.format {
            Format::Json => terminal::json(&serde_json::to_string(value)?),
            Format::Markdown => page.render(markdown::block),
            Format::Table | Format::Csv => page.render(Block::plain),
        })?;
        stream.flush()
    }

    /// How many rows to list. People get `screenful` unless they ask; a program must not be given a part for the whole.
    pub fn limit(&self, asked: Option<u32>, screenful: u32) -> u32 {
        asked.unwrap_or(if matches!(self.format, Format::Json | Format::Csv) { u32::MAX } else { screenful })
    }
}

/// The reader of standard output has left, as `head` does. That ends a command, and is no fault.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub struct ClosedPipe;

/// Standard output, for more text than memory should hold.
pub struct Stream(BufWriter<Stdout>);

impl Default for Stream {
    fn default() -> Self {
        Self(BufWriter::with_capacity(64 << 10, io::stdout()))
    }
}

impl Stream {
    pub fn write(&mut self, text: &str) -> Result<()> {
        self.0.write_all(text.as_bytes()).map_err(explain)
    }

    pub fn line(&mut self, text: &str) -> Result<()> {
        self.write(text).and_then(|()| self.write("\n"))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.0.flush().map_err(explain)
    }
}

fn explain(error: io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::BrokenPipe => ClosedPipe.into(),
        _ => anyhow::Error::new(error).context("cannot write to standard output"),
    }
}

/// Writes to standard output. The command goes on even if the reader has left.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()).map_err(explain) {
        Err(error) if error.is::<ClosedPipe>() => Ok(()),
        outcome => outcome,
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

    /// Each record names its own cells, and all name the same.
    pub fn of_records<'a>(records: impl IntoIterator<Item = Vec<(&'a str, Cell)>>) -> Self {
        let (headers, rows): (Vec<Vec<_>>, Vec<Vec<_>>) =
            records.into_iter().map(|cells| cells.into_iter().unzip()).unzip();
        Self::new(headers.first().map_or(&[], Vec::as_slice), rows)
    }

    pub fn without_empty_columns(mut self) -> Self {
        for column in (0..self.header.len()).rev() {
            if self.rows.iter().all(|row| matches!(row[column], Cell::Missing)) {
                self.header.remove(column);
                self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self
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
    /// A caption, and verbatim text.
    Quote(String, String),
    Wrapped(Table),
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

    pub fn quote(&mut self, caption: String, text: String) -> &mut Self {
        self.push(Block::Quote(caption, text))
    }

    /// The main table, with cells that keep their lines and wrap.
    pub fn wrapped(&mut self, table: Table) -> &mut Self {
        self.main = table.clone();
        if table.rows.is_empty() { self } else { self.push(Block::Wrapped(table)) }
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

    /// For a terminal.
    pub fn plain(&self) -> String {
        self.render(Block::plain)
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
            Self::Quote(caption, text) => {
                format!("{}\n{}", terminal::line(caption), Self::Verbatim(text.clone()).plain())
            }
            Self::Wrapped(Table { header, rows }) => {
                terminal::boxes(header, rows.iter().map(|row| row.iter().map(Cell::shown).collect()))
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
