//! `evalyard score`: grades answers that were made elsewhere.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, future::BoxFuture, stream};
use serde_json::{Value, json};

use super::{
    output::{note, print},
    scorer::{self, ScorerOptions},
    terminal,
};
use crate::{
    dataset::{self, Attachment, Files, Task},
    sandbox::Sandbox,
    scoring::{Failure, Grade},
};

#[derive(clap::Args)]
pub struct Score {
    /// JSON Lines with `prediction` and `gold`, and optionally `id`, `question` and `database`; - is standard input
    file: PathBuf,

    /// The SQLite file of the rows that name no `database`
    #[arg(long, value_name = "FILE")]
    database: Option<PathBuf>,

    #[command(flatten)]
    scorer: ScorerOptions,
}

struct Row {
    line: usize,
    /// Echoed, so that a grade can be joined to its row.
    id: Option<Value>,
    task: Task,
    prediction: String,
    database: Database,
}

/// The one file that a row can have.
struct Database(Option<Bytes>);

impl Files for Database {
    fn get<'a>(&'a self, _: &'a Attachment) -> BoxFuture<'a, Result<Bytes, String>> {
        Box::pin(async { self.0.clone().ok_or_else(|| "the row has no database".into()) })
    }
}

#[derive(Default)]
struct Totals {
    graded: u64,
    passed: u64,
    score: f64,
    ungraded: u64,
}

impl Score {
    pub async fn run(self) -> Result<()> {
        let (_, scorer) = self.scorer.build(&Sandbox::local(Path::new("."), [self.file.clone()]))?;
        let (name, folder) = (self.file.display(), self.file.parent().unwrap_or(Path::new(".")));
        let input: Box<dyn Read + Send> = match self.file.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => Box::new(File::open(&self.file).with_context(|| format!("cannot read {name}"))?),
        };
        let mut reader = Reader { folder, usual: self.database, databases: HashMap::new() };
        let rows = dataset::json_lines(name.to_string(), input).map(|row| {
            let (line, value) = row?;
            reader.row(line, value).with_context(|| format!("{name} line {line}"))
        });

        let scorer = &scorer;
        let graded = stream::iter(rows).map_ok(|row| async move {
            anyhow::Ok((scorer.grade_alone(&row.task, &row.prediction, &row.database).await, row))
        });
        // A bad line waits its turn, so that the lines before it are printed.
        let mut graded = graded.map(|row| async { row?.await }).buffered(scorer::width());
        let mut totals = Totals::default();
        while let Some((outcome, row)) = graded.try_next().await? {
            let mut printed = match &outcome {
                Ok(Grade { success, score }) => {
                    if let Err(reason) = scorer.check_after(&row.task, &outcome) {
                        note(&format!("warning: line {} has {reason}; a batch would leave it out", row.line));
                    }
                    totals.graded += 1;
                    totals.passed += u64::from(*success);
                    totals.score += score;
                    json!({"success": success, "score": score})
                }
                Err(Failure::Unavailable(cause)) => bail!("{cause}"),
                Err(failure) => {
                    totals.ungraded += 1;
                    json!({"success": null, "score": null, "error": format!("line {}: {failure}", row.line)})
                }
            };
            if let Some(id) = row.id {
                printed["id"] = id;
            }
            print(&(terminal::json(&printed.to_string()) + "\n"))?;
        }
        totals.report()
    }
}

impl Totals {
    fn report(self) -> Result<()> {
        let Self { graded, passed, score, ungraded } = self;
        ensure!(
            graded + ungraded > 0,
            r#"there are no rows; write one a line, such as {{"prediction": "5", "gold": 5}}"#
        );
        if graded > 0 {
            let (rate, mean) = (passed as f64 / graded as f64, score / graded as f64);
            note(&format!("{passed} of {graded} answers are right ({rate:.3}). The mean score is {mean:.3}."));
        }
        ensure!(ungraded == 0, "{ungraded} rows could not be graded; the `error` of each says why");
        Ok(())
    }
}

struct Reader<'a> {
    /// A row's `database` is relative to this.
    folder: &'a Path,
    usual: Option<PathBuf>,
    databases: HashMap<PathBuf, (Attachment, Bytes)>,
}

impl Reader<'_> {
    fn row(&mut self, line: usize, value: Value) -> Result<Row> {
        let Value::Object(mut fields) = value else {
            bail!(r#"it is not a JSON object such as {{"prediction": "5", "gold": 5}}"#)
        };
        for name in ["prediction", "gold"] {
            let found = || fields.keys().take(20).map(|name| format!("{name:.40}")).collect::<Vec<_>>();
            ensure!(
                fields.contains_key(name),
                "no field {name:?} (found: {:?}); rename the one that holds it",
                found()
            );
        }
        let mut take = |name| fields.remove(name).filter(|value| !value.is_null());
        let path = take("database").map(|path| self.folder.join(as_text(path))).or_else(|| self.usual.clone());
        let (file, database) = path.map(|path| self.database(path)).transpose()?.unzip();
        let id = take("id");
        let task = Task {
            id: id.clone().map_or_else(|| line.to_string(), as_text),
            question: take("question").map(as_text).unwrap_or_default(),
            gold: take("gold").unwrap_or_default(),
            database: file,
            ..Task::default()
        };
        Ok(Row {
            line,
            id,
            task,
            prediction: take("prediction").map(as_text).unwrap_or_default(),
            database: Database(database),
        })
    }

    fn database(&mut self, path: PathBuf) -> Result<(Attachment, Bytes)> {
        if !self.databases.contains_key(&path) {
            let content = fs::read(&path).with_context(|| format!("cannot read the database {}", path.display()))?;
            let file = Attachment::of(&path.file_name().unwrap_or_default().to_string_lossy(), &content);
            self.databases.insert(path.clone(), (file, content.into()));
        }
        Ok(self.databases[&path].clone())
    }
}

fn as_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
