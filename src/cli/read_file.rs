//! `evalyard read-file`: the text that the `read_file` tool gives a model.

use std::{
    fs,
    io::{self, IsTerminal, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, anyhow};

use super::terminal;
use crate::tools::document::{self, Format};

#[derive(clap::Args)]
pub struct ReadFile {
    file: PathBuf,
    /// text, html, pdf, sheets, docx or pptx. By default the file's extension decides
    #[arg(long = "as", value_name = "FORMAT")]
    format: Option<Format>,
}

impl ReadFile {
    pub fn run(self) -> Result<()> {
        document::limit_this_process();
        let content = fs::read(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?;
        let format = self.format.unwrap_or_else(|| Format::of_file(&self.file.to_string_lossy()));
        // A panic is reported below, as any other bad file is.
        std::panic::set_hook(Box::new(|_| ()));
        let parsed = std::panic::catch_unwind(|| format.parse(&content));
        let text = parsed.unwrap_or_else(|_| Err(document::BROKEN.into())).map_err(|problem| anyhow!(problem))?;
        let mut output = io::stdout();
        let text = if output.is_terminal() { terminal::lines(&text) } else { text };
        match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }
}
