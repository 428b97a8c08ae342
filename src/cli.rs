//! Arguments and presentation.

mod batches;
mod check;
mod compare;
pub mod database;
mod experiment;
mod export;
mod failures;
mod figures;
mod grid;
mod grounding;
mod history;
mod import;
mod import_team;
mod init;
mod label;
mod load;
pub mod output;
mod prune;
mod read_file;
mod report;
mod rescore;
mod retry;
mod run;
mod score;
mod scorer;
mod serve;
mod sidecar;
mod signals;
mod terminal;
mod trace;
mod ui;

use std::{env, path::Path, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::operator;

/// Measures teams of LLM agents, on Kubernetes or on this machine.
#[derive(Parser)]
#[command(name = "evalyard", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a first manifest
    Init(init::Init),
    /// Run manifests with no cluster
    ///
    /// Exits with 0 when every batch has finished, 1 on an error or a blocked batch, and 3 when an enforced gate failed.
    Run(run::Run),
    /// Show what manifests would run, and what cannot be graded, with no model call
    ///
    /// Exits with 1 if a batch would be blocked. It needs a database only for a dataset that `load` stored.
    Check(check::Check),
    /// Store a dataset, so that batches can name it
    Load(load::Load),
    /// Bring in results from another harness's database, from Inspect AI's logs, or from `export`
    ///
    /// It only reads the source, and may be run again. Exits with 1 if a batch could not be imported.
    Import(import::Import),
    /// Print an AutoGen team export as an EvalTeam, and list what could not be carried over
    ImportTeam(import_team::ImportTeam),
    /// Print a document as the read_file tool gives it to a model
    ReadFile(read_file::ReadFile),
    /// Grade a batch's stored answers with another scorer, keeping the first result
    Rescore(rescore::Rescore),
    /// Grade answers that were made elsewhere
    Score(score::Score),
    /// Create the tables, or bring them up to date
    InitDb(database::InitDb),

    /// List the batches, newest first
    Batches(batches::Batches),
    /// Show a batch's rates, endings, tokens, cost and latency
    Report(report::ShowReport),
    /// Say whether batches are better than a baseline, task by task
    Compare(compare::Compare),
    /// Group and list the runs that were wrong, malformed or crashed
    Failures(failures::ShowFailures),
    /// Show one run, step by step
    Trace(trace::ShowTrace),
    /// Show each profile's verdicts and streak
    History(history::ShowHistory),
    /// Read traces and compare batches in a browser
    Ui(ui::Ui),

    /// Run a batch's crashed runs again, and no others
    Retry(retry::Retry),
    /// Check each run's citations against what it retrieved, and store the result
    Grounding(grounding::CheckGrounding),
    /// Propose, conclude and list hypotheses
    Experiment(experiment::Experiments),
    /// Write down where and why a run failed
    Label(label::Label),
    /// Write a batch's runs or events, a JUnit report, or a benchmark's submission file
    Export(export::Export),
    /// Delete traces or whole batches; without --yes, show what would go
    Prune(prune::Prune),

    /// Serve as the operator; the Helm chart runs this
    Operator(operator::Options),
    /// Serve as a worker; the operator's Jobs run this
    Worker(serve::Worker),
    /// Store a batch's dataset; the operator's Jobs run this
    Loader(load::Loader),
    /// Run code and programs for a worker; the operator's Jobs run this
    #[command(subcommand)]
    Sidecar(sidecar::Sidecar),
    /// Serve a scripted model that solves sums, to try things without a key
    ScriptedModel(serve::ScriptedModel),
}

/// How the user calls this program. kubectl runs a plugin by its file's name.
fn program() -> &'static str {
    let is_plugin = env::args_os().next().is_some_and(|path| Path::new(&path).ends_with("kubectl-eval"));
    if is_plugin { "kubectl eval" } else { "evalyard" }
}

pub fn main() -> ExitCode {
    let arguments = Cli::command().bin_name(program()).get_matches();
    let command = Cli::from_arg_matches(&arguments).unwrap_or_else(|error| error.exit()).command;
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(command.run());
        // A name lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        if error.is::<output::ClosedPipe>() {
            return ExitCode::SUCCESS;
        }
        output::note(&format!("error: {error:#}"));
        ExitCode::FAILURE
    })
}

impl Command {
    async fn run(self) -> Result<ExitCode> {
        match self {
            Self::Run(run) => return run.run().await,
            Self::Import(import) => import.run().await?,
            Self::ImportTeam(import) => import.run()?,
            Self::Check(check) => return check.run().await,
            Self::Load(load) => load.run().await?,
            Self::Loader(loader) => loader.run().await?,
            Self::Init(init) => init.run()?,
            Self::ReadFile(read) => read.run()?,
            Self::Rescore(rescore) => rescore.run().await?,
            Self::Score(score) => score.run().await?,
            Self::InitDb(init) => init.run().await?,
            Self::Batches(command) => command.run().await?,
            Self::Report(command) => command.run().await?,
            Self::Compare(command) => command.run().await?,
            Self::Failures(command) => command.run().await?,
            Self::Trace(command) => command.run().await?,
            Self::History(command) => command.run().await?,
            Self::Retry(command) => return command.run().await,
            Self::Grounding(command) => command.run().await?,
            Self::Experiment(command) => command.run().await?,
            Self::Label(command) => command.run().await?,
            Self::Export(command) => command.run().await?,
            Self::Prune(command) => command.run().await?,
            Self::Ui(command) => command.run().await?,
            Self::Operator(options) => serve::operator(options).await?,
            Self::Worker(worker) => worker.run().await?,
            Self::Sidecar(sidecar) => sidecar.run().await?,
            Self::ScriptedModel(model) => model.run().await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
