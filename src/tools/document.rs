//! Documents as text.
//!
//! A parser can overflow its stack, fill memory or never end on a bad file, and no thread survives that. So all but
//! plain text is parsed by `evalyard read-file`, in a process of its own.

mod html;
mod office;
mod sheets;

use std::{io, path::Path, process::Stdio};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use futures::TryFutureExt;
use nix::sys::resource::{Resource, setrlimit};
use tokio::{io::AsyncWriteExt, process::Command, sync::Semaphore};

use super::{Failure, Limits};

pub const BROKEN: &str = "it is damaged or too complex, and broke the parser";

const MAX_BYTES: u64 = 64 << 20;
const PARSER_MEMORY_BYTES: u64 = 2 << 30;
/// Ends a parser whose worker was killed.
const PARSER_CPU_SECONDS: u64 = 600;

/// Bounds the memory of a worker with many runs in flight.
static PARSERS: Semaphore = Semaphore::const_new(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Text,
    Html,
    Pdf,
    Sheets,
    Docx,
    Pptx,
}

impl Format {
    /// An attached HTML file is text, since a task may be about its source.
    pub fn of_file(name: &str) -> Self {
        match Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "pdf" => Self::Pdf,
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self::Sheets,
            "docx" => Self::Docx,
            "pptx" => Self::Pptx,
            _ => Self::Text,
        }
    }

    pub fn of_download(content_type: &str, path: &str) -> Self {
        let signs = [
            ("html", Self::Html),
            ("/pdf", Self::Pdf),
            ("spreadsheet", Self::Sheets),
            ("wordprocessingml", Self::Docx),
            ("presentationml", Self::Pptx),
        ];
        let content_type = content_type.to_lowercase();
        signs.into_iter().find(|(sign, _)| content_type.contains(sign)).map_or_else(|| Self::of_file(path), |it| it.1)
    }

    /// Runs the parser in this process.
    pub fn parse(self, content: &[u8]) -> Result<String, String> {
        check_size(content.len() as u64)?;
        let text = match self {
            Self::Text => return decode(content, ""),
            Self::Html => html::text(content),
            Self::Pdf => pdf(content),
            Self::Sheets => sheets::text(content),
            Self::Docx => office::docx(content),
            Self::Pptx => office::pptx(content),
        };
        let text = text.map_err(|error| format!("it cannot be read as {}: {error:#}", <&str>::from(self)))?;
        check_size(text.len() as u64).map(|()| text)
    }
}

pub fn check_size(bytes: u64) -> Result<(), String> {
    if bytes > MAX_BYTES {
        Err(format!("it is over {} MiB, which is too large to read", MAX_BYTES >> 20))
    } else {
        Ok(())
    }
}

/// Text in the encoding of its byte-order mark, else of the `charset` in `content_type`, else UTF-8.
pub fn decode(content: &[u8], content_type: &str) -> Result<String, String> {
    let charset = content_type.split(';').find_map(|part| part.trim().strip_prefix("charset="));
    let declared = charset.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes()));
    match declared.unwrap_or(UTF_8).decode(content) {
        (text, ..) if text.contains('\0') => Err("it is not text, nor in a format that this tool reads".into()),
        (text, used, true) => Ok(format!("[Bytes that are not {} are shown as \u{fffd}.]\n{text}", used.name())),
        (text, ..) => Ok(text.into_owned()),
    }
}

/// Leaves the async threads free. Dropping the future ends the parser.
pub async fn text(format: Format, mut content: Bytes, content_type: &str, limits: Limits) -> Result<String, Failure> {
    if matches!(format, Format::Text | Format::Html) {
        let content_type = content_type.to_owned();
        let decoded = tokio::task::spawn_blocking(move || decode(&content, &content_type)).await;
        let decoded = decoded.map_err(|error| error.to_string())??;
        if format == Format::Text {
            return Ok(decoded);
        }
        content = decoded.into();
    }
    let _permit = PARSERS.acquire().await;
    let parse =
        parse_apart(format, &content).map_err(|error| Failure::Unavailable(format!("cannot start a parser: {error}")));
    let parsed = limits.in_time(parse).await?;
    let said = String::from_utf8_lossy(&parsed.stderr);
    match (parsed.status.success(), said.trim().strip_prefix("error: ")) {
        (true, _) => Ok(String::from_utf8_lossy(&parsed.stdout).into_owned()),
        (false, Some(problem)) => Err(Failure::Error(limits.cut(problem.to_owned()))),
        (false, None) => Err(Failure::Error(BROKEN.into())),
    }
}

async fn parse_apart(format: Format, content: &[u8]) -> io::Result<std::process::Output> {
    // This path still works after the binary was replaced on disk.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.args(["read-file", "--as", format.into(), "/dev/stdin"]).env_clear().kill_on_drop(true);
    // In a group of its own, it does not take a Ctrl-C for a damaged file.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut parser = command.spawn()?;
    if let Some(mut input) = parser.stdin.take() {
        // A parser that stops reading says why through its exit status.
        input.write_all(content).await.ok();
    }
    parser.wait_with_output().await
}

/// Limits this process, which is about to parse one document.
pub fn limit_this_process() {
    let limits = [
        (Resource::RLIMIT_DATA, PARSER_MEMORY_BYTES),
        (Resource::RLIMIT_CPU, PARSER_CPU_SECONDS),
        (Resource::RLIMIT_CORE, 0),
    ];
    for (resource, limit) in limits {
        // This fails where the limit is lower already.
        setrlimit(resource, limit, limit).ok();
    }
}

fn pdf(content: &[u8]) -> anyhow::Result<String> {
    let mut document = pdf_extract::Document::load_mem(content)?;
    if document.is_encrypted() {
        document.decrypt("").map_err(|_| anyhow::anyhow!("it needs a password"))?;
    }
    let (mut text, mut any) = (String::new(), false);
    for number in document.get_pages().into_keys() {
        // The library panics on fonts that it does not know, and one such page should not hide the others.
        let page = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let mut page = String::new();
            let mut output = pdf_extract::PlainTextOutput::new(&mut page);
            pdf_extract::output_doc_page(&document, &mut output, number).ok().map(|()| page)
        }));
        let page = page.ok().flatten();
        any |= page.as_ref().is_some_and(|page| !page.trim().is_empty());
        text += &format!("## Page {number}\n{}\n\n", page.as_deref().map_or("[This page cannot be read.]", str::trim));
    }
    anyhow::ensure!(any, "no page has text that can be extracted; it may be a scan");
    Ok(text)
}
