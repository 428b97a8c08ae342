//! A task's attachments as text or as images.

use futures::future::{BoxFuture, FutureExt};
use serde::Deserialize;
use serde_json::json;

use super::{
    BuiltIn, Call, Failure, Output, Tool,
    document::{self, Format},
    image,
    parts::{self, Shelf},
};
use crate::dataset::Attachment;

pub const TOOL: BuiltIn = BuiltIn {
    name: "read_file",
    description: "Reads a file attached to the task: text, CSV, a spreadsheet, docx, pptx, PDF or an image. Long text \
                  comes in parts.",
    parameters: || {
        json!({
            "type": "object",
            "properties": {
                "name": {"type": "string", "description": "The file's name. Not needed if only one is attached"},
                "part": parts::parameter(),
            },
        })
    },
    build: |_| Ok(Box::new(ReadFile)),
};

struct ReadFile;

#[derive(Deserialize)]
struct Arguments {
    name: Option<String>,
    part: Option<usize>,
}

impl Tool for ReadFile {
    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        read(call).boxed()
    }

    /// Waiting for a parser behind other runs must not use up this one's time.
    fn limits_itself(&self) -> bool {
        true
    }
}

async fn read(call: Call<'_>) -> Result<Output, Failure> {
    let Arguments { name, part } = call.parse()?;
    let file = choose(&call.context.task.attachments, name.as_deref().unwrap_or_default())?;
    let shelf = call.context.state::<Shelf<ReadFile>>();
    let text = match shelf.get(&file.name) {
        Some(text) => text,
        None => {
            document::check_size(file.size)?;
            let content = call.context.read(file).await?;
            if image::is_named(&file.name) {
                return Ok(Output::with_images(format!("[image {}]", file.name), vec![image::from_bytes(&content)?]));
            }
            shelf.put(
                &file.name,
                String::new(),
                document::text(Format::of_file(&file.name), content, "", call.limits).await?,
            )
        }
    };
    Ok(text.part(part, call.limits.output_bytes)?.into())
}

/// Models make up folders, so the last part of a name is enough where it fits one file.
fn choose<'a>(attachments: &'a [Attachment], asked: &str) -> Result<&'a Attachment, String> {
    let fits = |file: &&Attachment| asked.is_empty() || file.name.rsplit('/').next() == asked.rsplit('/').next();
    let fitting: Vec<_> = attachments.iter().filter(fits).collect();
    match (attachments.iter().find(|file| file.name == asked), &fitting[..]) {
        (Some(file), _) | (None, &[file]) => Ok(file),
        _ if attachments.is_empty() => Err("this task has no attached file".into()),
        _ => {
            let names: Vec<_> = attachments.iter().map(|file| &file.name).collect();
            Err(format!("name one of the attached files: {names:?}"))
        }
    }
}
