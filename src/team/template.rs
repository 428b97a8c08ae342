//! Prompts that are filled in from a task.
//!
//! The operator tries every tenant's templates, so they get only what cannot use much time or memory: no loops,
//! variables, functions or repetition.

use std::sync::LazyLock;

use minijinja::{Environment, UndefinedBehavior, Value, filters, syntax::SyntaxConfig, tests};
use regex::{Captures, Regex};

use super::Assignment;

const TASK_FIELDS: [&str; 5] = ["id", "question", "family", "labels", "file_name"];
/// No template is given these. Naming one gets a clearer refusal than a typing mistake does.
const WITHHELD: [&str; 5] = ["answer", "gold", "gold_answer", "annotator_meta", "final_answer"];
const NAME: &str = "prompt";
const STATEMENTS: [&str; 4] = ["if", "elif", "else", "endif"];
const MAX_TAG_BYTES: usize = 8 << 10;
/// Each use of `tojson` can double a text.
const MAX_JSON_BYTES: usize = 1 << 20;

/// Prompts are full of JSON and LaTeX, so a brace opens a tag only if a name or a keyword follows.
static BRACES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?sx)
        \{\{ \s* [A-Za-z_]+ \s* [:,]
      | (?<tag> (?<raw> \{%-? \s* raw \s* -?%\} .*? \{%-? \s* endraw \s* -?%\} )
              | \{\{-? [\s(]* [A-Za-z_] .*? (?: \}\} | $ )
              | \{%-? \s* [a-z]{2} .*? (?: %\} | $ ) )
      | \{";
    Regex::new(pattern).expect("the pattern is valid")
});

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#).expect("the pattern is valid"));

pub enum Template {
    Literal(String),
    Compiled(Box<Environment<'static>>),
}

/// Whether `text` would be changed by being used as a template.
pub fn has_tags(text: &str) -> bool {
    text.contains('{') && BRACES.captures_iter(text).any(|found| found.name("tag").is_some())
}

impl Template {
    /// `extra` names what it may use beside the task's fields.
    pub fn new(source: &str, extra: &[&str]) -> Result<Self, String> {
        if !has_tags(source) {
            return Ok(Self::Literal(source.to_owned()));
        }
        let escaped = BRACES.replace_all(source, |found: &Captures| match found.name("tag") {
            Some(tag) => tag.as_str().to_owned(),
            None => found[0].replace('{', r#"{{ "{" }}"#),
        });
        let refuse =
            |cause| format!("{cause}; to keep such text as it is, put it between {{% raw %}} and {{% endraw %}}");
        check_tags(source).map_err(refuse)?;
        let mut environment = environment().map_err(describe)?;
        environment.add_template_owned(NAME, escaped.into_owned()).map_err(|error| refuse(describe(error)))?;

        let known = [&TASK_FIELDS, extra].concat();
        let named = environment.get_template(NAME).map_err(describe)?.undeclared_variables(false);
        let is_known = |name: &str| known.contains(&name);
        match named.iter().filter(|name| !is_known(name)).min() {
            Some(name) if WITHHELD.contains(&name.as_str()) => {
                Err(format!("{name:?} is never shown to a team, since it gives the answer away; remove it"))
            }
            Some(name) => Err(refuse(format!("unknown field {name:?} (known: {})", known.join(", ")))),
            None => Ok(Self::Compiled(Box::new(environment))),
        }
    }

    pub fn render(&self, task: &Assignment, extra: &[(&str, &str)]) -> Result<String, String> {
        let environment = match self {
            Self::Literal(text) => return Ok(text.clone()),
            Self::Compiled(environment) => environment,
        };
        // What a task lacks is left undefined, so that it is an error and not the word "none".
        let texts = [
            ("id", Some(&*task.id)),
            ("question", Some(&*task.question)),
            ("family", task.family.as_deref()),
            ("file_name", task.attachments.first().map(|file| &*file.name)),
        ];
        let texts = texts.into_iter().filter_map(|(name, text)| Some((name, text?))).chain(extra.iter().copied());
        let labels = Value::from_pairs(task.labels.iter().map(|(name, text)| (name.as_str(), text.as_str())));
        let fields = texts.map(|(name, text)| (name, Value::from(text))).chain([("labels", labels)]);
        environment.get_template(NAME).and_then(|template| template.render(Value::from_pairs(fields))).map_err(describe)
    }
}

fn check_tags(source: &str) -> Result<(), String> {
    let mut bytes = 0;
    for found in BRACES.captures_iter(source).filter(|found| found.name("raw").is_none()) {
        let Some(tag) = found.name("tag").map(|tag| tag.as_str()) else { continue };
        bytes += tag.len();
        let code = QUOTED.replace_all(&tag[2..], "");
        let word = code.split(|c: char| !c.is_ascii_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
        if tag.starts_with("{%") && !STATEMENTS.contains(&word) {
            return Err(format!("{tag:.60}: the only statements are {} and raw", STATEMENTS.join(", ")));
        }
        // With a quote left open, the tag would reach further than was checked.
        if code.trim_end_matches("%}").contains(['*', '%', '"', '\'', '{']) {
            return Err(format!("{tag:.60}: a tag cannot hold *, % or {{ outside quotes, or its own end inside them"));
        }
    }
    if bytes > MAX_TAG_BYTES { Err(format!("its tags hold over {MAX_TAG_BYTES} bytes")) } else { Ok(()) }
}

fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::empty();
    environment.set_syntax(SyntaxConfig::builder().keep_trailing_newline(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.add_test("defined", tests::is_defined);
    environment.add_filter("default", filters::default);
    environment.add_filter("int", filters::int);
    environment.add_filter("length", filters::length);
    environment.add_filter("lower", filters::lower);
    environment.add_filter("trim", filters::trim);
    environment.add_filter("upper", filters::upper);
    environment.add_filter("tojson", |text: &str| match text.len() {
        ..=MAX_JSON_BYTES => Ok(serde_json::Value::from(text).to_string()),
        _ => Err(minijinja::Error::new(minijinja::ErrorKind::InvalidOperation, "tojson takes at most 1 MiB")),
    });
    Ok(environment)
}

fn describe(error: minijinja::Error) -> String {
    let line = error.line().map(|line| format!("line {line}: ")).unwrap_or_default();
    let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
    format!("{line}{}{detail}", error.kind())
}
