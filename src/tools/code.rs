//! `python` and `bash`: code that a model wrote, run in the sandbox.

use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{BuiltIn, Call, Context, Failure, Output, Setup, Tool};
use crate::{
    api::{self, Size},
    model::ToolDefinition,
    sandbox::{self, Folder, Sandbox},
};

pub const PYTHON: BuiltIn = BuiltIn {
    name: "python",
    description: "Runs a Python 3 script and returns what it prints. The task's files are in the current folder. \
                  Files that you write there are kept between calls; variables are not.",
    parameters: || one_text("code", "The script. Print what you want to see."),
    build: |setup| Ok(Code::boxed(Language::Python, setup)),
};

pub const BASH: BuiltIn = BuiltIn {
    name: "bash",
    description: "Runs Bash commands and returns what they print. The task's files are in the current folder. \
                  Files that you write there are kept between calls; variables and background processes are not.",
    parameters: || one_text("command", "One or more lines of Bash."),
    build: |setup| Ok(Code::boxed(Language::Bash, setup)),
};

/// Whether this entry of `spec.tools` runs code in the sandbox.
pub fn is_sandboxed(entry: &api::Tool) -> bool {
    [PYTHON.name, BASH.name].contains(&entry.name.as_str())
}

fn one_text(name: &str, description: &str) -> Value {
    json!({"type": "object", "properties": {name: {"type": "string", "description": description}}, "required": [name]})
}

enum Language {
    Python,
    Bash,
}

impl Language {
    async fn run(
        &self,
        source: &str,
        folder: &Folder,
        limits: sandbox::Limits,
    ) -> Result<sandbox::Output, sandbox::Error> {
        match self {
            Self::Python => folder.run_within(limits, &["python3", "-"], source.as_bytes()).await,
            // On standard input, the rest of the script would be eaten by any command in it that reads.
            Self::Bash => folder.run_within(limits, &["bash", "-c", source], &[]).await,
        }
    }
}

struct Code {
    language: Language,
    sandbox: Sandbox,
    settings: api::Sandbox,
    limits: sandbox::Limits,
    works: OnceCell<()>,
}

/// Both tools work in it, so that one can run what the other wrote.
#[derive(Default)]
struct RunFolder(OnceCell<Folder>);

#[derive(Deserialize)]
struct Script {
    code: String,
}

#[derive(Deserialize)]
struct Commands {
    command: String,
}

impl Code {
    fn boxed(language: Language, setup: &Setup) -> Box<dyn Tool> {
        let (settings, entry) = (setup.team.sandbox.clone(), setup.entry);
        let limits = sandbox::Limits {
            timeout: entry.timeout.unwrap_or(settings.timeout),
            max_output: entry.max_output_bytes.map_or(settings.max_output, |bytes| Size(bytes.into())).0,
        };
        Box::new(Self { language, sandbox: setup.sandbox.clone(), settings, limits, works: OnceCell::new() })
    }

    async fn run(&self, call: Call<'_>) -> Result<Output, Failure> {
        let source = match self.language {
            Language::Python => call.parse::<Script>()?.code,
            Language::Bash => call.parse::<Commands>()?.command,
        };
        let shared = call.context.state::<RunFolder>();
        let make =
            async || Ok::<_, Failure>(self.sandbox.folder(&self.settings, &call.context.attachments().await?).await?);
        let folder = shared.0.get_or_try_init(make).await?;
        report(&self.language.run(&source, folder, self.limits).await?)
    }

    /// Before the first model call nothing is spent, and the team can still be mended in place.
    async fn try_out(&self) -> Result<(), Failure> {
        let folder = self.sandbox.folder(&self.settings, &[]).await?;
        let limits = sandbox::Limits { timeout: api::Sandbox::default().timeout, ..self.limits };
        let sandbox::Output { ending, stderr, .. } = self.language.run("", &folder, limits).await?;
        if ending.is_success() {
            return Ok(());
        }
        Err(Failure::Unavailable(format!("an empty script {ending}; check sandbox.image and sandbox.memory. {stderr}")))
    }
}

impl Tool for Code {
    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        Box::pin(self.run(call))
    }

    fn prepare<'a>(&'a self, _: &'a Context) -> BoxFuture<'a, Result<Option<Vec<ToolDefinition>>, Failure>> {
        Box::pin(async { self.works.get_or_try_init(|| self.try_out()).await.map(|()| None) })
    }

    fn limits_itself(&self) -> bool {
        true
    }
}

fn report(output: &sandbox::Output) -> Result<Output, Failure> {
    let streams = [output.stdout.trim_end(), output.stderr.trim_end()];
    let printed = streams.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n");
    match (output.ending.is_success(), printed.is_empty()) {
        (true, true) => Ok("The code ran, and printed nothing.".to_owned().into()),
        (true, false) => Ok(Output { cut_from: output.cut_from.clone(), ..printed.into() }),
        (false, true) => Err(format!("the code {}", output.ending).into()),
        (false, false) => Err(format!("the code {}\n{printed}", output.ending).into()),
    }
}
