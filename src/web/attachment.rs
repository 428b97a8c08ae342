//! A task's stored files. Only what is a raster image by its content is shown; the rest is downloaded.

use anyhow::{Context, anyhow};
use axum::{
    extract::{Query, State},
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use maud::{Markup, html};
use serde::Deserialize;

use super::{Shared, layout::Problem, links::url, widgets::count};
use crate::{
    dataset::{Attachment, Files},
    tools::image,
};

#[derive(Deserialize)]
pub struct Params {
    batch: String,
    task: String,
    name: String,
}

pub async fn content(State(viewer): Shared, Query(params): Query<Params>) -> Result<Response, Problem> {
    let batch = viewer.batch(&params.batch).await?;
    let files = viewer.store.attachments(batch.batch_key, &params.task).await?;
    let file = files.iter().find(|file| file.name == params.name);
    let file = file.with_context(|| format!("the task {:?} has no attachment {:?}", params.task, params.name))?;
    let content = viewer.store.files(&viewer.namespace).get(file).await.map_err(|problem| anyhow!(problem))?;
    let (kind, disposition) = match image::media_type(&content) {
        Some(kind) => (kind, "inline"),
        None => ("application/octet-stream", "attachment"),
    };
    Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, disposition)], content).into_response())
}

pub fn gallery(batch: &str, task: &str, files: &[Attachment]) -> Markup {
    html! {
        @for file in files {
            @let href = url("/attachment", &[("batch", batch), ("task", task), ("name", &file.name)]);
            @let is_image = image::is_named(&file.name);
            a href=(href) download=[(!is_image).then_some(&file.name)] {
                (figure(file, is_image.then_some(href.as_str())))
            }
        }
    }
}

pub fn figure(file: &Attachment, source: Option<&str>) -> Markup {
    html! {
        figure {
            @if let Some(source) = source { img src=(source) alt=(file.name); }
            figcaption { (file.name) span.note { " " (count(file.size)) " bytes" } }
        }
    }
}
